"""A run laid out as lanes of bars, for the timeline and playback."""

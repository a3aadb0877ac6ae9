"""The Roofline panel: how a tiled launch is mapped, and what limits it."""

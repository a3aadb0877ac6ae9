"""Plans collectives as schedules of individual transfers, on any topology."""

"""The plots that break the total time down by operator."""

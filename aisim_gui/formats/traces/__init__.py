"""Traffic that other tools recorded, opened as workloads. Each format has a row in `formats.readers`."""

"""What every input shares: errors with a file and line, records, units and array types."""

"""The basics that all inputs share: errors with a file and line, records, units and array types."""

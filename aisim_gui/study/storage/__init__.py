"""The .aisim file format."""

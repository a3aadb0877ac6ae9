"""The input files: their schemas, their readers and writers, and errors that name the file and line."""

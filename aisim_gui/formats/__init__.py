"""Recognising file formats, and reading other tools' files. `readers` has the table of formats."""

"""Edits of a chip's structure, written into its text as a person would have typed them.

Each edit first works out the graph that it wants. It then rewrites the entries that it can, and builds the new text.
Whatever still differs from the wanted graph is written under `changes`, and the result is checked by building it again.
"""

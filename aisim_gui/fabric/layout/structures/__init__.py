"""Recognises structures in the graph of sibling blocks, whatever their names, and draws each in its usual way."""

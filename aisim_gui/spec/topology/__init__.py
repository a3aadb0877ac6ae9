"""Topology files: nodes, links, templates, parameters and overrides."""

"""Tiles an operator over a chip's PEs, and plans the streams that feed them through its caches."""

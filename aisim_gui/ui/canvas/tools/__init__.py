"""The tools that edit the chip on the canvas: their strip, palette, menu and gestures."""

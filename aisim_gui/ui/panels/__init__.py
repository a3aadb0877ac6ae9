"""The tabs under the chip: one module or folder for each."""

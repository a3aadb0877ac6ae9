"""The panels that ask what to change: advice, comparison, sweeps and the fabric."""

"""The simulation: components, transactions and bandwidth sharing, written to a trace."""

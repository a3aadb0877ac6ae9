"""What the inspector says about the selection."""

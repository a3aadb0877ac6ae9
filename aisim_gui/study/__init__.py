"""What a user has open and does: load, edit, run, select and save."""

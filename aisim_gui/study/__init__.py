"""What a user has open: the parts of a session, and the Python API that drives them."""

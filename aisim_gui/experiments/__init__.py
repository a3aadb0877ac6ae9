"""Questions that are answered by running or pricing something. None of them depends on a session."""

"""The Serve and Search panels."""

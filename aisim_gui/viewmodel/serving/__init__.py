"""The state of the Serve and Search panels."""

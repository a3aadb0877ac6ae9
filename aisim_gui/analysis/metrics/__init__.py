"""Numbers that describe a whole run."""

"""A served model: requests arrive, a scheduler batches them into steps, and the operators price each step."""

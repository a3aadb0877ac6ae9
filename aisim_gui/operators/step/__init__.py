"""One step of a language model, as a list of operators with their costs and memory."""

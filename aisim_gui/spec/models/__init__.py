"""A model as a list of layers, read from a model file or from a Hugging Face config."""

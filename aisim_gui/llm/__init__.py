"""Steps of a language model as workloads."""

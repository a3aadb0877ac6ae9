"""Running the open design and workload, and storing the results."""

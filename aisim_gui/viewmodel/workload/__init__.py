"""The state behind the workload table and the inject form."""

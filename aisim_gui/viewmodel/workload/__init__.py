"""The state behind the workload builder and the inject form."""

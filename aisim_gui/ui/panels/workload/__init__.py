"""The Workload panel, where a workload is built and edited."""

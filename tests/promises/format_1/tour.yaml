format: 1
name: Stored
steps:
  - {open: [topology.yaml, workload.yaml], panel: hot-spots, do: [critical-path], say: "{why}"}

# Two switches of four NPUs, joined NPU to NPU.
topology: [ Switch, Ring ]
npus_count: [ 4, 2 ]
bandwidth: [ 100.0, 25.0 ]  # GB/s
latency: [ 200.0, 1000.0 ]  # ns

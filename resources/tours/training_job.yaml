format: 1
name: A training job from its trace
description: Replay a PyTorch profiler trace, find the straggler, and try faster kernels and NICs
steps:
  - open: [a100_sxm, ../examples/training_trace]
    panel: timeline
    say: "This made-up trace has two steps of training on 16 GPUs. Each lane is a thread or a stream, with the simulated times above the recorded ones. {headline}."
  - panel: formula
    say: "Each step is split by what the GPUs did. {why}"
  - panel: timeline
    do: [critical-path]
    say: The critical path runs through the straggler's kernels, and then through one all-reduce after another.
  - do: [deselect, keep-run]
    say: This run is kept, to compare with.
  - set: ["workload:trace:kernel_scale=0.5"]
    panel: formula
    say: With kernels twice as fast, the run takes {makespan}. Less of each all-reduce is hidden, so much of the gain is lost.
  - set: ["node:inter_node_bw=100e9"]
    panel: compare
    say: Now the network matters more. With NICs four times as fast too, the run takes {makespan}.
  - panel: workload
    say: These keys change the replay, and Sweep can vary them. For more data-parallel ranks, add GPUs in the toolbar and raise Ranks.

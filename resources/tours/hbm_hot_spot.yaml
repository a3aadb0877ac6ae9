format: 1
name: An HBM hot spot, found and fixed
description: From a slow run to a measured fix
steps:
  - open: [chiplet]
    panel: timeline
    say: "Two packages of sixteen cubes run a GEMM and a gather in {makespan}. Orange on the timeline is waiting."
  - panel: hot-spots
    say: "{why}"
  - select: sip1.cube10.hbm0
    do: [drill-in]
    say: One HBM slice is asked for more than it can give. Its load stays at the limit while payloads pile up.
  - do: [whole, critical-path]
    panel: timeline
    say: "The run ends when its critical path does, and that waits here too. {why}"
  - do: [deselect, advise]
    say: "Each likely fix has now been tried, by running the workload again. The best is this: {advice}"
  - do: [keep-run, apply-advice]
    panel: compare
    say: "Applied: {comparison}. On the chip, blue carries traffic that got faster, and orange slower. Ctrl+Z takes it back."

format: 1
name: An HBM hot spot, found and fixed
description: Find why a run is slow, and test a fix
steps:
  - open: [chiplet]
    panel: timeline
    say: "Two packages of sixteen cubes run a GEMM and a gather in {makespan}. Orange on the timeline is waiting."
  - panel: hot-spots
    say: "{why}"
  - select: sip1.cube10.hbm0
    do: [drill-in]
    say: This HBM slice is saturated. Its load stays at the limit, so transfers to it pile up.
  - do: [whole, critical-path]
    panel: timeline
    say: "The critical path sets the length of the run, and it waits at this slice too. {why}"
  - do: [deselect, advise]
    say: "aisim has rerun the workload with each likely fix. The best one is: {advice}"
  - do: [keep-run, apply-advice]
    panel: compare
    say: "The fix is applied: {comparison}. Traffic got faster on the blue links, and slower on the orange ones. Ctrl+Z undoes it."

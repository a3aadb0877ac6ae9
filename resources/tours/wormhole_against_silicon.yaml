format: 1
name: Wormhole against silicon
description: Open a NoC trace first, to see measured times beside simulated ones
steps:
  - only_if: unmeasured
    open: [wormhole]
    panel: timeline
    say: This is Tenstorrent's Wormhole. No trace is open, so the traffic is a generated pattern, and nothing here is measured.
  - only_if: unmeasured
    panel: hot-spots
    say: "A generated pattern. {why}"
  - only_if: unmeasured
    panel: timeline
    do: [play]
    say: Still a generated pattern. To see the error against silicon, open a NoC trace from the profiler and take this tour again.
  - only_if: measured
    panel: timeline
    do: [deselect, whole]
    say: "Each diamond is an end that the hardware measured, and each bar what we simulate. {headline}."
  - only_if: measured
    panel: formula
    say: On the diagonal, we agree with the silicon. The grey points are the formula, which knows nothing of contention.
  - only_if: measured
    panel: hot-spots
    say: "What the trace cannot tell, the simulation can. {why}"

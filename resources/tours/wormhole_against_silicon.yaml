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
    say: "These are the hot spots of the generated pattern. {why}"
  - only_if: unmeasured
    panel: timeline
    do: [play]
    say: To see the error against silicon, open a NoC trace from the profiler, and take this tour again.
  - only_if: measured
    panel: timeline
    do: [deselect, whole]
    say: "Each diamond is an end time measured on the hardware, and each bar is a simulated time. {headline}."
  - only_if: measured
    panel: formula
    say: A point on the diagonal matches the silicon. The grey points are the formula, which ignores contention.
  - only_if: measured
    panel: hot-spots
    say: "The trace does not show where transfers waited, but the simulation does. {why}"

format: 1
name: Buffers and back-pressure
description: Run one workload as flows and as packets, and size the buffers
steps:
  - open: [noc]
    set: ["system:engine=flows"]
    panel: hot-spots
    say: "Thirty-six tiles exchange small transfers, and many send a burst to tile14. As fluid flows, the burst waits only
      at the links that it fills. The run takes {makespan}."
  - set: ["system:engine=packets"]
    say: "As packets, the same workload takes {makespan}. Each port has only two virtual channels (VCs) of two flits, and a
      flit moves only when the next buffer has room."
  - do: [play]
    say: Watch the buffers fill along tile14's column, and back along the rows. This back-pressure also holds up packets
      that only pass by.
  - do: [advise]
    say: "aisim has rerun the workload with deeper buffers, and with more VCs. The best change is: {advice}"
  - panel: fabric
    say: Both engines now carry uniform traffic at rising loads. They are close at low load, but packets saturate much
      sooner.
  - do: [apply-advice]
    panel: fabric
    say: With the advice applied, the packets saturate later, and the run takes {makespan}. Click a point to run that
      load as a workload.

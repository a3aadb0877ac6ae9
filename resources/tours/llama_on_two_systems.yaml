format: 1
name: A Llama step on two systems
description: Compare one prefill on H100s and on B200s, operator by operator
steps:
  - open: [h100_sxm, Llama-3.1-70B]
    panel: operators
    say: This is a prefill of Llama 3.1 70B on H100s, with a bar for each operator. Green times were measured on silicon,
      and yellow ones are estimates.
  - do: [step-on-graph, keep-run]
    say: "Simulated as kernels and all-reduces on the system's links, the step takes {makespan}. This run is now the baseline."
  - open: [b200_sxm]
    do: [step-on-graph]
    say: "The same step on B200s takes {makespan}."
  - panel: compare
    say: "From H100 to B200: {comparison}. The rows show which operators got faster."

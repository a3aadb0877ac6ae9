format: 1
name: A Llama step on two systems
description: One prefill on H100s and on B200s, operator by operator
steps:
  - open: [h100_sxm, Llama-3.1-70B]
    panel: operators
    say: A prefill of Llama 3.1 70B on H100s, priced operator by operator. Green was measured on silicon, and yellow is estimated.
  - do: [step-on-graph, keep-run]
    say: "Now it runs on the graph, as kernels and real all-reduces, in {makespan}. We keep this run."
  - open: [b200_sxm]
    do: [step-on-graph]
    say: "The same step on B200s takes {makespan}."
  - panel: compare
    say: "From H100 to B200: {comparison}. The rows show which operators gave the gain."

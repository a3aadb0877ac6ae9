format: 1
name: From a served token to a wire
description: Serve Llama under load, and follow its slowest request down to the links that it crossed
steps:
  - open: [h100_sxm, Llama-3.1-70B]
    panel: serve
    say: "Llama 3.1 70B under load on H100s: {served}. Each row of the timeline is a request, which queues, has its
      prompt run, and then decodes."
  - do: [open-slowest]
    say: This request waited longest for its first token. The grey steps ran other prompts while it queued. Below, the
      time between tokens rises wherever a step also ran a new prompt.
  - do: [open-slowest]
    say: Its longest step, operator by operator. Green times come from measurements on silicon, and yellow ones are
      estimates.
  - do: [open-slowest]
    say: "The step's slowest collective, on the links that carry it. {why} The breadcrumb above leads back."
  - panel: search
    say: Would another layout or another system do better? Press Search to try them all, and click any point to open it
      in the same way.

format: 1
description: Both TensorCores stream from HBM
topology: tpu_v4_die
transactions:
  - {id: stream, generate: burst, type: dma_read, src: hbm*, dst: "*.pe_dma", nbytes: 1 MiB}

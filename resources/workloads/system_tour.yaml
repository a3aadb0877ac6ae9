format: 1
description: On any system, a ring step runs at full rate, and then every GPU writes to the first
topology: h100_sxm
transactions:
  - {id: ring, generate: neighbour, src: "*.gpu*", dst: "*.gpu*", nbytes: 64 MiB}
  - {id: gather, generate: burst, src: "*.gpu*", dst: "*node0.gpu0", nbytes: 16 MiB, after: [ring]}

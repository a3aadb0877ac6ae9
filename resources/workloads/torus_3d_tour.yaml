format: 1
description: Every GPU writes to one in the middle. In dimension order most arrive along z, and crowd its two links
topology: torus_3d
transactions:
  - {id: gather, generate: burst, src: tray*.gpu*, dst: tray5.gpu1, nbytes: 1 MiB}

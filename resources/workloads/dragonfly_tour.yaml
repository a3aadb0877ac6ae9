format: 1
description: The same bytes to all three other groups, and then to only one, which jams a single global link
topology: dragonfly
transactions:
  - {id: next, generate: neighbour, shift: 6, src: group*.gpu*, dst: group*.gpu*, nbytes: 2 MiB}
  - {id: second, generate: neighbour, shift: 12, src: group*.gpu*, dst: group*.gpu*, nbytes: 2 MiB}
  - {id: third, generate: neighbour, shift: 18, src: group*.gpu*, dst: group*.gpu*, nbytes: 2 MiB}
  - id: jam
    generate: neighbour
    shift: 6
    src: group*.gpu*
    dst: group*.gpu*
    nbytes: 6 MiB
    after: [next, second, third]

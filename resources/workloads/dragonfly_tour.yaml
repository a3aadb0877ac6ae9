format: 1
description: Each group writes to all three others, and then sends as much to only one, which jams a global link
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

format: 1
description: Writes along a rail run at the NIC's rate, and writes across rails are sprayed over slower spines
topology: rail_optimised
transactions:
  - {id: same_rail, generate: neighbour, shift: 4, src: server*.gpu*, dst: server*.gpu*, nbytes: 8 MiB}
  - {id: next_rail, generate: neighbour, shift: 5, src: server*.gpu*, dst: server*.gpu*, nbytes: 8 MiB,
     after: [same_rail]}

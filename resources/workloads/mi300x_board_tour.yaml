format: 1
description: A copy from the host, a copy between two GPUs over their one link, and an all-to-all over every link
topology: mi300x_board
transactions:
  - {id: from_host, src: cpu0, dst: gpu0, nbytes: 16 MiB}
  - {id: peer_copy, src: gpu0, dst: gpu5, nbytes: 16 MiB, after: [from_host]}
  - {id: exchange, type: alltoall, nbytes: 256 MiB, after: [peer_copy]}

format: 1
description: The same copy over two NVLinks, one and none, and then an all-to-all limited by PCIe
topology: dgx1
transactions:
  - {id: two_nvlinks, src: gpu0, dst: gpu3, nbytes: 16 MiB}
  - {id: one_nvlink, src: gpu0, dst: gpu1, nbytes: 16 MiB}
  - {id: no_nvlink, src: gpu0, dst: gpu5, nbytes: 16 MiB}
  - {id: exchange, generate: all_to_all, src: gpu*, dst: gpu*, nbytes: 2 MiB, after: [no_nvlink]}

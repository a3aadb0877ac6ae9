# The wiring is what `nvidia-smi topo -m` prints on a DGX-1 with V100s. The NVLink and PCIe rates are the usable ones
# that NCCL assumes for those parts.
format: 1
name: dgx1
description: Eight V100s in a hybrid cube mesh of single and double NVLinks, under two PCIe trees
illustrative: true  # applies only to the latencies, the energy and the rate between the sockets

params:
  nvlink_bw: 20 GB/s  # one NVLink; a bonded pair is one link of twice this
  pcie_bw: 12 GB/s    # 8 GT/s, 16 lanes
  socket_bw: 9 GB/s
  nvlink_ns: 700
  pcie_ns: 400

# The energy figures are estimates.
templates:
  socket:
    params: {right: 1}  # -1 draws it mirrored
    nodes:
      cpu: {kind: cpu, pj_per_bit: 10, transit: true, overhead_ns: 200, pos_mm: [0, -6.5], size_mm: [10, 4]}
      pcie:
        {kind: switch, pj_per_bit: 5, overhead_ns: 150, count: 2, size_mm: [8, 3.4],
         pos_mm: [-11 * $right, 0], pitch_mm: [22 * $right, 0]}
      nic: {kind: nic, pj_per_bit: 10, count: 2,
         pos_mm: [-19 * $right, -4.2], pitch_mm: [38 * $right, 0], size_mm: [6, 3]}
    links:
      - {src: pcie*, dst: cpu, bw_gbs: $pcie_bw, latency_ns: $pcie_ns, pj_per_bit: 10}
      - {connect: pairs, src: nic*, dst: pcie*, bw_gbs: $pcie_bw, latency_ns: $pcie_ns, pj_per_bit: 10}

# A GPU does not forward, so a pair with no NVLink goes over PCIe.
nodes:
  socket: {template: socket, count: 2, pos_mm: [-28, -13], pitch_mm: [56, 0], with: {right: 1 - 2 * $i}}
  gpu0: {kind: gpu, pj_per_bit: 4, pos_mm: [-50, 24], size_mm: [9, 5]}
  gpu1: {kind: gpu, pj_per_bit: 4, pos_mm: [-36, -1], size_mm: [9, 5]}
  gpu2: {kind: gpu, pj_per_bit: 4, pos_mm: [-9, 5], size_mm: [9, 5]}
  gpu3: {kind: gpu, pj_per_bit: 4, pos_mm: [-20, 18], size_mm: [9, 5]}
  gpu4: {kind: gpu, pj_per_bit: 4, pos_mm: [50, 24], size_mm: [9, 5]}
  gpu5: {kind: gpu, pj_per_bit: 4, pos_mm: [36, -1], size_mm: [9, 5]}
  gpu6: {kind: gpu, pj_per_bit: 4, pos_mm: [9, 5], size_mm: [9, 5]}
  gpu7: {kind: gpu, pj_per_bit: 4, pos_mm: [20, 18], size_mm: [9, 5]}

links:
  - {src: gpu0, dst: [gpu3, gpu4],
     <<: &double {bw_gbs: $nvlink_bw * 2, latency_ns: $nvlink_ns, pj_per_bit: 7, note: Two NVLinks}}
  - {src: gpu1, dst: [gpu2, gpu5], <<: *double}
  - {src: gpu2, dst: gpu3, <<: *double}
  - {src: gpu7, dst: [gpu4, gpu6], <<: *double}
  - {src: gpu5, dst: gpu6, <<: *double}
  - {src: gpu0, dst: [gpu1, gpu2],
     <<: &single {bw_gbs: $nvlink_bw, latency_ns: $nvlink_ns, pj_per_bit: 7, note: One NVLink}}
  - {src: gpu3, dst: [gpu1, gpu7], <<: *single}
  - {src: gpu6, dst: [gpu2, gpu4], <<: *single}
  - {src: gpu5, dst: [gpu4, gpu7], <<: *single}
  - {src: "gpu[01]", dst: socket0.pcie0, <<: &pcie {bw_gbs: $pcie_bw, latency_ns: $pcie_ns, pj_per_bit: 10}}
  - {src: "gpu[23]", dst: socket0.pcie1, <<: *pcie}
  - {src: "gpu[45]", dst: socket1.pcie0, <<: *pcie}
  - {src: "gpu[67]", dst: socket1.pcie1, <<: *pcie}
  - {src: socket0.cpu, dst: socket1.cpu, bw_gbs: $socket_bw, latency_ns: 200, pj_per_bit: 10}

format: 1
name: wormhole
description: Tenstorrent Wormhole, 80 workers and 18 DRAM tiles on two one-way 10×12 tori

# Times are in cycles, and rates in bytes per cycle. Sources:
#   manual    Tenstorrent's ISA manual
#   tt-npe    the Wormhole model of Tenstorrent's NoC estimator
#   tt-umd    Tenstorrent's SoC descriptor, which also gives the tiles
#   tables    read from rows with one sender in Tenstorrent's data-movement tables
#   FITTED    to the read traces that come with tt-npe, or to the all-to-all tables
params:
  columns: 10                # tt-umd
  rows: 12
  dram_bank_size: 2 GiB      # tt-umd: one bank, shared by three DRAM tiles
  clock_ghz: 1               # manual

  # A read, or a write with its acknowledgement, passes 3 endpoints and 4 ports.
  endpoint_cycles: 18        # tables: in a tile's endpoint. A 64 B read over 12 hops takes 205
  port_cycles: 10            # between an endpoint and a router
  hop_cycles: 9              # manual: from one router to the next
  dram_cycles: 103           # tables: DRAM's extra time. A 64 B read over 22 hops takes 396
  write_issue_cycles: 22     # tables: from one command to the next
  read_issue_cycles: 25
  multicast_cycles: 4        # tables: the set-up of an unlinked multicast, before its hops
  multicast_hop_cycles: 17.5 # tables: for each hop to its furthest target
  multicast_ack_cycles: 1    # tables: to take each target's acknowledgement

  link_rate: 32              # manual: one flit in a cycle
  packet_size: 8 KiB         # manual: at most 256 data flits
  packet_overhead: 96 B      # FITTED: the header flit, and lost arbitration

  worker_send: 31.2          # tables: these limits apply to each tile and network
  worker_receive: 31.2
  read_efficiency: 0.85      # FITTED: the share of worker_send that the answer to a read gets. The tables give 0.91
  dram_send: 24              # manual: one channel
  dram_receive: 24
  ethernet_send: 28.1        # tt-npe
  ethernet_receive: 24
  dram_bank_rate: 48         # manual: a bank's two channels, over all its tiles
  worker_memory: 59          # FITTED: a worker's memory, over both networks

  # Congestion, all FITTED. A packet keeps its turn on each link while it waits for a turn on the next.
  live_writes: 2             # turns for writes, between routers
  port_live_writes: 1        # the same, into or out of an endpoint
  live_reads: 3              # turns for the answers to reads, between routers and into an endpoint
  worker_live_reads: 2       # the same, out of a worker
  dram_live_reads: 4         # the same, out of a DRAM tile
  queued_reads: 16           # requests in a router's input
  worker_queued_reads: 3     # requests in a worker's input

system: {routing: dimension_order, clock_ghz: $clock_ghz, packet_bytes: $packet_size}

# The three DRAM tiles of a bank share its controller.
controllers:
  bank0: {among: [x0y0.dram, x0y1.dram, x0y11.dram]}
  bank1: {among: [x0y5.dram, x0y6.dram, x0y7.dram]}
  bank2: {among: [x5y0.dram, x5y1.dram, x5y11.dram]}
  bank3: {among: [x5y2.dram, x5y9.dram, x5y10.dram]}
  bank4: {among: [x5y3.dram, x5y4.dram, x5y8.dram]}
  bank5: {among: [x5y5.dram, x5y6.dram, x5y7.dram]}

# A tile has a router on each network, and at most one endpoint. The tile's name stands for that endpoint.
templates:
  router_only:
    nodes: &routers
      noc0: {kind: router, pos_mm: [-0.6, -0.21], size_mm: [0.4, 0.26]}
      noc1: {kind: router, pos_mm: [0.6, 0.21], size_mm: [0.4, 0.26]}
  worker:
    nodes:
      <<: *routers
      core:
        <<: &endpoint
          overhead_ns: $endpoint_cycles / $clock_ghz
          issue_ns: $write_issue_cycles / $clock_ghz
          read_issue_ns: $read_issue_cycles / $clock_ghz
          acknowledged_writes: true
          multicast_setup_ns: $multicast_cycles / $clock_ghz
          multicast_hop_ns: $multicast_hop_cycles / $clock_ghz
          multicast_ack_ns: $multicast_ack_cycles / $clock_ghz
          loopback: true
          transit: false
          pos_mm: [0, 0]
          size_mm: [0.68, 0.32]
        kind: pe_dma
        bw_gbs: $worker_memory * $clock_ghz
    links:
      - &send
        <<: &port0
          network: noc0
          directed: true
          latency_ns: $port_cycles / $clock_ghz
          live_writes: $port_live_writes
        src: core
        dst: noc0
        bw_gbs: $worker_send * $clock_ghz
        read_efficiency: $read_efficiency
        live_reads: $worker_live_reads
        queued_reads: $queued_reads
      - {<<: *send, dst: noc1, network: noc1}
      - &receive
        <<: *port0
        src: noc0
        dst: core
        bw_gbs: $worker_receive * $clock_ghz
        live_reads: $live_reads
        queued_reads: $worker_queued_reads
      - {<<: *receive, src: noc1, network: noc1}
  dram:
    nodes:
      <<: *routers
      dram:
        <<: *endpoint
        kind: hbm
        overhead_ns: ($endpoint_cycles + $dram_cycles) / $clock_ghz
        bw_gbs: $dram_bank_rate * $clock_ghz
        capacity_bytes: $dram_bank_size
    links:
      - &dram_send {<<: *port0, src: dram, dst: noc0, bw_gbs: $dram_send * $clock_ghz, live_reads: $dram_live_reads}
      - &dram_receive {<<: *port0, src: noc0, dst: dram, bw_gbs: $dram_receive * $clock_ghz}
      - {<<: *dram_send, dst: noc1, network: noc1}
      - {<<: *dram_receive, src: noc1, network: noc1}
  ethernet:
    nodes:
      <<: *routers
      eth: {<<: *endpoint, kind: nic}
    links:
      - &eth_send {<<: *port0, src: eth, dst: noc0, bw_gbs: $ethernet_send * $clock_ghz}
      - &eth_receive {<<: *port0, src: noc0, dst: eth, bw_gbs: $ethernet_receive * $clock_ghz}
      - {<<: *eth_send, dst: noc1, network: noc1}
      - {<<: *eth_receive, src: noc1, network: noc1}
  # No limits are published for the last two kinds of tile, so they use a worker's.
  pcie:
    nodes:
      <<: *routers
      pcie: {<<: *endpoint, kind: pcie_ep}
    links:
      - &pcie_send {<<: *send, src: pcie, dst: noc0}
      - &pcie_receive {<<: *receive, src: noc0, dst: pcie}
      - {<<: *pcie_send, dst: noc1, network: noc1}
      - {<<: *pcie_receive, src: noc1, network: noc1}
  controller:
    nodes:
      <<: *routers
      cpu: {<<: *endpoint, kind: cpu}
    links:
      - &cpu_send {<<: *send, src: cpu, dst: noc0}
      - &cpu_receive {<<: *receive, src: noc0, dst: cpu}
      - {<<: *cpu_send, dst: noc1, network: noc1}
      - {<<: *cpu_receive, src: noc1, network: noc1}

# Two one-way tori. noc0 goes right and then down; noc1 goes up and then left.
links:
  - <<: &torus
      connect: torus
      shape: [$columns, $rows]
      directed: true
      bw_gbs: $link_rate * $clock_ghz
      latency_ns: $hop_cycles / $clock_ghz
      live_writes: $live_writes
      live_reads: $live_reads
      queued_reads: $queued_reads
      packet_overhead_bytes: $packet_overhead
    among: "*.noc0"
    network: noc0
  - {<<: *torus, among: "*.noc1", network: noc1, backward: true, axis: y, dimension: 0}
  - {<<: *torus, among: "*.noc1", network: noc1, backward: true, axis: x, dimension: 1}

# Tiles are listed row by row, the order in which the tori join them. Names are NOC_0 coordinates. Not to scale.
nodes:
  x0y0: {template: dram, pos_mm: [0, 0]}
  x1y0: {template: ethernet, pos_mm: [2, 0]}
  x2y0: {template: ethernet, pos_mm: [4, 0]}
  x3y0: {template: ethernet, pos_mm: [6, 0]}
  x4y0: {template: ethernet, pos_mm: [8, 0]}
  x5y0: {template: dram, pos_mm: [10, 0]}
  x6y0: {template: ethernet, pos_mm: [12, 0]}
  x7y0: {template: ethernet, pos_mm: [14, 0]}
  x8y0: {template: ethernet, pos_mm: [16, 0]}
  x9y0: {template: ethernet, pos_mm: [18, 0]}

  x0y1: {template: dram, pos_mm: [0, 1]}
  x1y1: {template: worker, pos_mm: [2, 1]}
  x2y1: {template: worker, pos_mm: [4, 1]}
  x3y1: {template: worker, pos_mm: [6, 1]}
  x4y1: {template: worker, pos_mm: [8, 1]}
  x5y1: {template: dram, pos_mm: [10, 1]}
  x6y1: {template: worker, pos_mm: [12, 1]}
  x7y1: {template: worker, pos_mm: [14, 1]}
  x8y1: {template: worker, pos_mm: [16, 1]}
  x9y1: {template: worker, pos_mm: [18, 1]}

  x0y2: {template: router_only, pos_mm: [0, 2]}
  x1y2: {template: worker, pos_mm: [2, 2]}
  x2y2: {template: worker, pos_mm: [4, 2]}
  x3y2: {template: worker, pos_mm: [6, 2]}
  x4y2: {template: worker, pos_mm: [8, 2]}
  x5y2: {template: dram, pos_mm: [10, 2]}
  x6y2: {template: worker, pos_mm: [12, 2]}
  x7y2: {template: worker, pos_mm: [14, 2]}
  x8y2: {template: worker, pos_mm: [16, 2]}
  x9y2: {template: worker, pos_mm: [18, 2]}

  x0y3: {template: pcie, pos_mm: [0, 3]}
  x1y3: {template: worker, pos_mm: [2, 3]}
  x2y3: {template: worker, pos_mm: [4, 3]}
  x3y3: {template: worker, pos_mm: [6, 3]}
  x4y3: {template: worker, pos_mm: [8, 3]}
  x5y3: {template: dram, pos_mm: [10, 3]}
  x6y3: {template: worker, pos_mm: [12, 3]}
  x7y3: {template: worker, pos_mm: [14, 3]}
  x8y3: {template: worker, pos_mm: [16, 3]}
  x9y3: {template: worker, pos_mm: [18, 3]}

  x0y4: {template: router_only, pos_mm: [0, 4]}
  x1y4: {template: worker, pos_mm: [2, 4]}
  x2y4: {template: worker, pos_mm: [4, 4]}
  x3y4: {template: worker, pos_mm: [6, 4]}
  x4y4: {template: worker, pos_mm: [8, 4]}
  x5y4: {template: dram, pos_mm: [10, 4]}
  x6y4: {template: worker, pos_mm: [12, 4]}
  x7y4: {template: worker, pos_mm: [14, 4]}
  x8y4: {template: worker, pos_mm: [16, 4]}
  x9y4: {template: worker, pos_mm: [18, 4]}

  x0y5: {template: dram, pos_mm: [0, 5]}
  x1y5: {template: worker, pos_mm: [2, 5]}
  x2y5: {template: worker, pos_mm: [4, 5]}
  x3y5: {template: worker, pos_mm: [6, 5]}
  x4y5: {template: worker, pos_mm: [8, 5]}
  x5y5: {template: dram, pos_mm: [10, 5]}
  x6y5: {template: worker, pos_mm: [12, 5]}
  x7y5: {template: worker, pos_mm: [14, 5]}
  x8y5: {template: worker, pos_mm: [16, 5]}
  x9y5: {template: worker, pos_mm: [18, 5]}

  x0y6: {template: dram, pos_mm: [0, 6]}
  x1y6: {template: ethernet, pos_mm: [2, 6]}
  x2y6: {template: ethernet, pos_mm: [4, 6]}
  x3y6: {template: ethernet, pos_mm: [6, 6]}
  x4y6: {template: ethernet, pos_mm: [8, 6]}
  x5y6: {template: dram, pos_mm: [10, 6]}
  x6y6: {template: ethernet, pos_mm: [12, 6]}
  x7y6: {template: ethernet, pos_mm: [14, 6]}
  x8y6: {template: ethernet, pos_mm: [16, 6]}
  x9y6: {template: ethernet, pos_mm: [18, 6]}

  x0y7: {template: dram, pos_mm: [0, 7]}
  x1y7: {template: worker, pos_mm: [2, 7]}
  x2y7: {template: worker, pos_mm: [4, 7]}
  x3y7: {template: worker, pos_mm: [6, 7]}
  x4y7: {template: worker, pos_mm: [8, 7]}
  x5y7: {template: dram, pos_mm: [10, 7]}
  x6y7: {template: worker, pos_mm: [12, 7]}
  x7y7: {template: worker, pos_mm: [14, 7]}
  x8y7: {template: worker, pos_mm: [16, 7]}
  x9y7: {template: worker, pos_mm: [18, 7]}

  x0y8: {template: router_only, pos_mm: [0, 8]}
  x1y8: {template: worker, pos_mm: [2, 8]}
  x2y8: {template: worker, pos_mm: [4, 8]}
  x3y8: {template: worker, pos_mm: [6, 8]}
  x4y8: {template: worker, pos_mm: [8, 8]}
  x5y8: {template: dram, pos_mm: [10, 8]}
  x6y8: {template: worker, pos_mm: [12, 8]}
  x7y8: {template: worker, pos_mm: [14, 8]}
  x8y8: {template: worker, pos_mm: [16, 8]}
  x9y8: {template: worker, pos_mm: [18, 8]}

  x0y9: {template: router_only, pos_mm: [0, 9]}
  x1y9: {template: worker, pos_mm: [2, 9]}
  x2y9: {template: worker, pos_mm: [4, 9]}
  x3y9: {template: worker, pos_mm: [6, 9]}
  x4y9: {template: worker, pos_mm: [8, 9]}
  x5y9: {template: dram, pos_mm: [10, 9]}
  x6y9: {template: worker, pos_mm: [12, 9]}
  x7y9: {template: worker, pos_mm: [14, 9]}
  x8y9: {template: worker, pos_mm: [16, 9]}
  x9y9: {template: worker, pos_mm: [18, 9]}

  x0y10: {template: controller, pos_mm: [0, 10]}
  x1y10: {template: worker, pos_mm: [2, 10]}
  x2y10: {template: worker, pos_mm: [4, 10]}
  x3y10: {template: worker, pos_mm: [6, 10]}
  x4y10: {template: worker, pos_mm: [8, 10]}
  x5y10: {template: dram, pos_mm: [10, 10]}
  x6y10: {template: worker, pos_mm: [12, 10]}
  x7y10: {template: worker, pos_mm: [14, 10]}
  x8y10: {template: worker, pos_mm: [16, 10]}
  x9y10: {template: worker, pos_mm: [18, 10]}

  x0y11: {template: dram, pos_mm: [0, 11]}
  x1y11: {template: worker, pos_mm: [2, 11]}
  x2y11: {template: worker, pos_mm: [4, 11]}
  x3y11: {template: worker, pos_mm: [6, 11]}
  x4y11: {template: worker, pos_mm: [8, 11]}
  x5y11: {template: dram, pos_mm: [10, 11]}
  x6y11: {template: worker, pos_mm: [12, 11]}
  x7y11: {template: worker, pos_mm: [14, 11]}
  x8y11: {template: worker, pos_mm: [16, 11]}
  x9y11: {template: worker, pos_mm: [18, 11]}

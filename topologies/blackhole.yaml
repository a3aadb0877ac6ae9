format: 1
name: blackhole
description: Tenstorrent Blackhole, 140 workers and 24 DRAM tiles on two one-way 17×12 tori

# Times are in cycles, and rates in bytes per cycle. Sources:
#   tt-npe    the Blackhole model of Tenstorrent's NoC estimator
#   tt-umd    Tenstorrent's SoC descriptor, which also gives the tiles
#   tables    read from rows with one sender in Tenstorrent's data-movement tables
#   wormhole  borrowed from wormhole.yaml, because no value is published
params:
  columns: 17                # tt-umd
  rows: 12
  dram_bank_size: 4 GiB      # tt-umd: one bank, shared by three DRAM tiles
  clock_ghz: 1.35            # tt-npe

  # A read, or a write with its acknowledgement, passes 3 endpoints and 4 ports.
  endpoint_cycles: 26        # tables: in a tile's endpoint. Over 12 hops a 64 B read takes 230, and a write 207
  port_cycles: 8             # between an endpoint and a router
  hop_cycles: 9              # tables: from one router to the next
  dram_cycles: 65            # tables: DRAM's extra time. Over 29 hops a 64 B read takes 489, and a write 388
  write_issue_cycles: 23     # tables: from one command to the next
  read_issue_cycles: 35
  multicast_cycles: 7        # tables: the set-up of an unlinked multicast, before its hops
  multicast_hop_cycles: 16.5 # tables: for each hop to its furthest target
  multicast_ack_cycles: 1    # tables: to take each target's acknowledgement

  link_rate: 64              # one flit in a cycle
  packet_size: 16 KiB        # wormhole: at most 256 data flits
  packet_overhead: 192 B     # wormhole: three flits

  worker_send: 60.9          # tt-npe: these limits apply to each tile and network
  worker_receive: 60.9
  dram_send: 42              # tables
  dram_receive: 42
  ethernet_send: 60.9        # not published, so a worker's rate is used
  ethernet_receive: 60.9
  dram_bank_rate: 42         # a bank has one controller, so its tiles together give no more than one

  # Congestion, all from wormhole. A packet keeps its turn on each link while it waits for a turn on the next.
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
  bank1: {among: [x0y2.dram, x0y10.dram, x0y3.dram]}
  bank2: {among: [x0y9.dram, x0y4.dram, x0y8.dram]}
  bank3: {among: [x0y5.dram, x0y7.dram, x0y6.dram]}
  bank4: {among: [x9y0.dram, x9y1.dram, x9y11.dram]}
  bank5: {among: [x9y2.dram, x9y10.dram, x9y3.dram]}
  bank6: {among: [x9y9.dram, x9y4.dram, x9y8.dram]}
  bank7: {among: [x9y5.dram, x9y7.dram, x9y6.dram]}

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
  x1y0: {template: router_only, pos_mm: [2, 0]}
  x2y0: {template: pcie, pos_mm: [4, 0]}
  x3y0: {template: router_only, pos_mm: [6, 0]}
  x4y0: {template: router_only, pos_mm: [8, 0]}
  x5y0: {template: router_only, pos_mm: [10, 0]}
  x6y0: {template: router_only, pos_mm: [12, 0]}
  x7y0: {template: router_only, pos_mm: [14, 0]}
  x8y0: {template: controller, pos_mm: [16, 0]}
  x9y0: {template: dram, pos_mm: [18, 0]}
  x10y0: {template: router_only, pos_mm: [20, 0]}
  x11y0: {template: pcie, pos_mm: [22, 0]}
  x12y0: {template: router_only, pos_mm: [24, 0]}
  x13y0: {template: router_only, pos_mm: [26, 0]}
  x14y0: {template: router_only, pos_mm: [28, 0]}
  x15y0: {template: router_only, pos_mm: [30, 0]}
  x16y0: {template: router_only, pos_mm: [32, 0]}

  x0y1: {template: dram, pos_mm: [0, 1]}
  x1y1: {template: ethernet, pos_mm: [2, 1]}
  x2y1: {template: ethernet, pos_mm: [4, 1]}
  x3y1: {template: ethernet, pos_mm: [6, 1]}
  x4y1: {template: ethernet, pos_mm: [8, 1]}
  x5y1: {template: ethernet, pos_mm: [10, 1]}
  x6y1: {template: ethernet, pos_mm: [12, 1]}
  x7y1: {template: ethernet, pos_mm: [14, 1]}
  x8y1: {template: router_only, pos_mm: [16, 1]}
  x9y1: {template: dram, pos_mm: [18, 1]}
  x10y1: {template: ethernet, pos_mm: [20, 1]}
  x11y1: {template: ethernet, pos_mm: [22, 1]}
  x12y1: {template: ethernet, pos_mm: [24, 1]}
  x13y1: {template: ethernet, pos_mm: [26, 1]}
  x14y1: {template: ethernet, pos_mm: [28, 1]}
  x15y1: {template: ethernet, pos_mm: [30, 1]}
  x16y1: {template: ethernet, pos_mm: [32, 1]}

  x0y2: {template: dram, pos_mm: [0, 2]}
  x1y2: {template: worker, pos_mm: [2, 2]}
  x2y2: {template: worker, pos_mm: [4, 2]}
  x3y2: {template: worker, pos_mm: [6, 2]}
  x4y2: {template: worker, pos_mm: [8, 2]}
  x5y2: {template: worker, pos_mm: [10, 2]}
  x6y2: {template: worker, pos_mm: [12, 2]}
  x7y2: {template: worker, pos_mm: [14, 2]}
  x8y2: {template: controller, pos_mm: [16, 2]}
  x9y2: {template: dram, pos_mm: [18, 2]}
  x10y2: {template: worker, pos_mm: [20, 2]}
  x11y2: {template: worker, pos_mm: [22, 2]}
  x12y2: {template: worker, pos_mm: [24, 2]}
  x13y2: {template: worker, pos_mm: [26, 2]}
  x14y2: {template: worker, pos_mm: [28, 2]}
  x15y2: {template: worker, pos_mm: [30, 2]}
  x16y2: {template: worker, pos_mm: [32, 2]}

  x0y3: {template: dram, pos_mm: [0, 3]}
  x1y3: {template: worker, pos_mm: [2, 3]}
  x2y3: {template: worker, pos_mm: [4, 3]}
  x3y3: {template: worker, pos_mm: [6, 3]}
  x4y3: {template: worker, pos_mm: [8, 3]}
  x5y3: {template: worker, pos_mm: [10, 3]}
  x6y3: {template: worker, pos_mm: [12, 3]}
  x7y3: {template: worker, pos_mm: [14, 3]}
  x8y3: {template: controller, pos_mm: [16, 3]}
  x9y3: {template: dram, pos_mm: [18, 3]}
  x10y3: {template: worker, pos_mm: [20, 3]}
  x11y3: {template: worker, pos_mm: [22, 3]}
  x12y3: {template: worker, pos_mm: [24, 3]}
  x13y3: {template: worker, pos_mm: [26, 3]}
  x14y3: {template: worker, pos_mm: [28, 3]}
  x15y3: {template: worker, pos_mm: [30, 3]}
  x16y3: {template: worker, pos_mm: [32, 3]}

  x0y4: {template: dram, pos_mm: [0, 4]}
  x1y4: {template: worker, pos_mm: [2, 4]}
  x2y4: {template: worker, pos_mm: [4, 4]}
  x3y4: {template: worker, pos_mm: [6, 4]}
  x4y4: {template: worker, pos_mm: [8, 4]}
  x5y4: {template: worker, pos_mm: [10, 4]}
  x6y4: {template: worker, pos_mm: [12, 4]}
  x7y4: {template: worker, pos_mm: [14, 4]}
  x8y4: {template: router_only, pos_mm: [16, 4]}
  x9y4: {template: dram, pos_mm: [18, 4]}
  x10y4: {template: worker, pos_mm: [20, 4]}
  x11y4: {template: worker, pos_mm: [22, 4]}
  x12y4: {template: worker, pos_mm: [24, 4]}
  x13y4: {template: worker, pos_mm: [26, 4]}
  x14y4: {template: worker, pos_mm: [28, 4]}
  x15y4: {template: worker, pos_mm: [30, 4]}
  x16y4: {template: worker, pos_mm: [32, 4]}

  x0y5: {template: dram, pos_mm: [0, 5]}
  x1y5: {template: worker, pos_mm: [2, 5]}
  x2y5: {template: worker, pos_mm: [4, 5]}
  x3y5: {template: worker, pos_mm: [6, 5]}
  x4y5: {template: worker, pos_mm: [8, 5]}
  x5y5: {template: worker, pos_mm: [10, 5]}
  x6y5: {template: worker, pos_mm: [12, 5]}
  x7y5: {template: worker, pos_mm: [14, 5]}
  x8y5: {template: controller, pos_mm: [16, 5]}
  x9y5: {template: dram, pos_mm: [18, 5]}
  x10y5: {template: worker, pos_mm: [20, 5]}
  x11y5: {template: worker, pos_mm: [22, 5]}
  x12y5: {template: worker, pos_mm: [24, 5]}
  x13y5: {template: worker, pos_mm: [26, 5]}
  x14y5: {template: worker, pos_mm: [28, 5]}
  x15y5: {template: worker, pos_mm: [30, 5]}
  x16y5: {template: worker, pos_mm: [32, 5]}

  x0y6: {template: dram, pos_mm: [0, 6]}
  x1y6: {template: worker, pos_mm: [2, 6]}
  x2y6: {template: worker, pos_mm: [4, 6]}
  x3y6: {template: worker, pos_mm: [6, 6]}
  x4y6: {template: worker, pos_mm: [8, 6]}
  x5y6: {template: worker, pos_mm: [10, 6]}
  x6y6: {template: worker, pos_mm: [12, 6]}
  x7y6: {template: worker, pos_mm: [14, 6]}
  x8y6: {template: router_only, pos_mm: [16, 6]}
  x9y6: {template: dram, pos_mm: [18, 6]}
  x10y6: {template: worker, pos_mm: [20, 6]}
  x11y6: {template: worker, pos_mm: [22, 6]}
  x12y6: {template: worker, pos_mm: [24, 6]}
  x13y6: {template: worker, pos_mm: [26, 6]}
  x14y6: {template: worker, pos_mm: [28, 6]}
  x15y6: {template: worker, pos_mm: [30, 6]}
  x16y6: {template: worker, pos_mm: [32, 6]}

  x0y7: {template: dram, pos_mm: [0, 7]}
  x1y7: {template: worker, pos_mm: [2, 7]}
  x2y7: {template: worker, pos_mm: [4, 7]}
  x3y7: {template: worker, pos_mm: [6, 7]}
  x4y7: {template: worker, pos_mm: [8, 7]}
  x5y7: {template: worker, pos_mm: [10, 7]}
  x6y7: {template: worker, pos_mm: [12, 7]}
  x7y7: {template: worker, pos_mm: [14, 7]}
  x8y7: {template: controller, pos_mm: [16, 7]}
  x9y7: {template: dram, pos_mm: [18, 7]}
  x10y7: {template: worker, pos_mm: [20, 7]}
  x11y7: {template: worker, pos_mm: [22, 7]}
  x12y7: {template: worker, pos_mm: [24, 7]}
  x13y7: {template: worker, pos_mm: [26, 7]}
  x14y7: {template: worker, pos_mm: [28, 7]}
  x15y7: {template: worker, pos_mm: [30, 7]}
  x16y7: {template: worker, pos_mm: [32, 7]}

  x0y8: {template: dram, pos_mm: [0, 8]}
  x1y8: {template: worker, pos_mm: [2, 8]}
  x2y8: {template: worker, pos_mm: [4, 8]}
  x3y8: {template: worker, pos_mm: [6, 8]}
  x4y8: {template: worker, pos_mm: [8, 8]}
  x5y8: {template: worker, pos_mm: [10, 8]}
  x6y8: {template: worker, pos_mm: [12, 8]}
  x7y8: {template: worker, pos_mm: [14, 8]}
  x8y8: {template: router_only, pos_mm: [16, 8]}
  x9y8: {template: dram, pos_mm: [18, 8]}
  x10y8: {template: worker, pos_mm: [20, 8]}
  x11y8: {template: worker, pos_mm: [22, 8]}
  x12y8: {template: worker, pos_mm: [24, 8]}
  x13y8: {template: worker, pos_mm: [26, 8]}
  x14y8: {template: worker, pos_mm: [28, 8]}
  x15y8: {template: worker, pos_mm: [30, 8]}
  x16y8: {template: worker, pos_mm: [32, 8]}

  x0y9: {template: dram, pos_mm: [0, 9]}
  x1y9: {template: worker, pos_mm: [2, 9]}
  x2y9: {template: worker, pos_mm: [4, 9]}
  x3y9: {template: worker, pos_mm: [6, 9]}
  x4y9: {template: worker, pos_mm: [8, 9]}
  x5y9: {template: worker, pos_mm: [10, 9]}
  x6y9: {template: worker, pos_mm: [12, 9]}
  x7y9: {template: worker, pos_mm: [14, 9]}
  x8y9: {template: controller, pos_mm: [16, 9]}
  x9y9: {template: dram, pos_mm: [18, 9]}
  x10y9: {template: worker, pos_mm: [20, 9]}
  x11y9: {template: worker, pos_mm: [22, 9]}
  x12y9: {template: worker, pos_mm: [24, 9]}
  x13y9: {template: worker, pos_mm: [26, 9]}
  x14y9: {template: worker, pos_mm: [28, 9]}
  x15y9: {template: worker, pos_mm: [30, 9]}
  x16y9: {template: worker, pos_mm: [32, 9]}

  x0y10: {template: dram, pos_mm: [0, 10]}
  x1y10: {template: worker, pos_mm: [2, 10]}
  x2y10: {template: worker, pos_mm: [4, 10]}
  x3y10: {template: worker, pos_mm: [6, 10]}
  x4y10: {template: worker, pos_mm: [8, 10]}
  x5y10: {template: worker, pos_mm: [10, 10]}
  x6y10: {template: worker, pos_mm: [12, 10]}
  x7y10: {template: worker, pos_mm: [14, 10]}
  x8y10: {template: router_only, pos_mm: [16, 10]}
  x9y10: {template: dram, pos_mm: [18, 10]}
  x10y10: {template: worker, pos_mm: [20, 10]}
  x11y10: {template: worker, pos_mm: [22, 10]}
  x12y10: {template: worker, pos_mm: [24, 10]}
  x13y10: {template: worker, pos_mm: [26, 10]}
  x14y10: {template: worker, pos_mm: [28, 10]}
  x15y10: {template: worker, pos_mm: [30, 10]}
  x16y10: {template: worker, pos_mm: [32, 10]}

  x0y11: {template: dram, pos_mm: [0, 11]}
  x1y11: {template: worker, pos_mm: [2, 11]}
  x2y11: {template: worker, pos_mm: [4, 11]}
  x3y11: {template: worker, pos_mm: [6, 11]}
  x4y11: {template: worker, pos_mm: [8, 11]}
  x5y11: {template: worker, pos_mm: [10, 11]}
  x6y11: {template: worker, pos_mm: [12, 11]}
  x7y11: {template: worker, pos_mm: [14, 11]}
  x8y11: {template: router_only, pos_mm: [16, 11]}
  x9y11: {template: dram, pos_mm: [18, 11]}
  x10y11: {template: worker, pos_mm: [20, 11]}
  x11y11: {template: worker, pos_mm: [22, 11]}
  x12y11: {template: worker, pos_mm: [24, 11]}
  x13y11: {template: worker, pos_mm: [26, 11]}
  x14y11: {template: worker, pos_mm: [28, 11]}
  x15y11: {template: worker, pos_mm: [30, 11]}
  x16y11: {template: worker, pos_mm: [32, 11]}

arch: {0: Wormhole, 1: Wormhole, 2: Wormhole, 3: Wormhole}
chips:
  0: [0, 0, 0, 0]
  1: [1, 0, 0, 0]
  2: [1, 1, 0, 0]
  3: [0, 1, 0, 0]
ethernet_connections: [
  [{chip: 0, chan: 8}, {chip: 1, chan: 0}],
  [{chip: 1, chan: 1}, {chip: 0, chan: 9}, {routing_enabled: true}],
  [{chip: 1, chan: 6}, {chip: 2, chan: 6}],
  [{chip: 2, chan: 0}, {chip: 3, chan: 8}],
]
chips_with_mmio: [0: 0, 3: 1]
harvesting: {0: {noc_translation: true, harvest_mask: 1}}

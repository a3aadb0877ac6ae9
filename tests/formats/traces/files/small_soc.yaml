grid: {x_size: 3, y_size: 2}
arch_name: WORMHOLE_B0
functional_workers: [1-0, 2-0, 1-1]
dram: [[0-0]]
eth: [2-1]
dram_bank_size: 1048576

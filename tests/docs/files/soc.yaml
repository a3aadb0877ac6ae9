grid: {x_size: 3, y_size: 3}
arch_name: WORMHOLE_B0
functional_workers: [1-1, 2-1, 1-2, 2-2]
dram: [[0-0]]

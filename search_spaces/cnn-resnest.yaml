description: A small residual network, with split attention as an option
shortest_window: {samples: 98, factor: 2, setting: kernel}
recipe: published
space:
  learning_rate: {default: 0.003, low: 0.0003, high: 0.02, log: true}
  weight_decay: {default: 0.0001, low: 0.000001, high: 0.1, log: true}
  width: {default: 1.0, choices: [0.25, 0.5, 1.0]}
  kernel: {default: 3, choices: [3, 9, 17]}
  blocks: {default: 2, low: 1, high: 4, integer: true}
  radix: {default: 1, choices: [1, 2]}  # 1 is the published table, 2 adds split attention
  norm: {default: false, choices: [false, true]}  # batch norm, which the table does not show
  dropout: {default: 0.5, low: 0.0, high: 0.5}

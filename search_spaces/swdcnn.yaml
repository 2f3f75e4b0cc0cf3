description: Two convolutions on waveform and spectrum, an 8-unit encoder and a softmax
shortest_window: {samples: 64}
recipe: published
space:
  learning_rate: {default: 0.003, low: 0.0003, high: 0.02, log: true}
  weight_decay: {default: 0.0001, low: 0.000001, high: 0.1, log: true}
  kernel: {default: 64, choices: [32, 64, 128]}
  width: {default: 1.0, choices: [0.5, 1.0, 2.0]}
  dropout: {default: 0.2, low: 0.0, high: 0.5}
  spectrum: true

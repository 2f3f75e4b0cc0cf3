extends: plain
description: Train on one of loads 1-3 and test on the others, with and without AdaBN
architectures: [wdcnn, envelope-rf, ordernet]
sensors: [DE]
protocol: load
conditions: [1, 2, 3]
windows: {train: 2560}
epochs: 15
noise: []
adabn: true
published:
  - {architecture: wdcnn, sensor: DE, column: accuracy, value: 0.9, source: &paper Zhang et al. 2017}
  - {architecture: wdcnn+adabn, sensor: DE, column: accuracy, value: 0.959, source: *paper}

extends: plain
description: Train clean on loads 1-3 and test under white noise, with and without AdaBN
architectures: [wdcnn, envelope-rf, ordernet]
sensors: [DE]
conditions: [1, 2, 3]
train_conditions: [1, 2, 3]
windows: {train: 3840, validation: 480, test: 960}
epochs: 15
noise: [-4, -2, 0, 2, 4, 6, 8, 10]
adabn: true
rank_by: [noise]
published:
  - {architecture: wdcnn, sensor: DE, column: noise_-4, value: 0.5175, source: &paper Zhang et al. 2017}
  - {architecture: wdcnn, sensor: DE, column: noise_0, value: 0.8203, source: *paper}
  - {architecture: wdcnn, sensor: DE, column: noise_4, value: 0.9807, source: *paper}
  - {architecture: wdcnn+adabn, sensor: DE, column: noise_-4, value: 0.9256, source: *paper}
  - {architecture: wdcnn+adabn, sensor: DE, column: noise_0, value: 0.9877, source: *paper}
  - {architecture: wdcnn+adabn, sensor: DE, column: noise_4, value: 0.9967, source: *paper}

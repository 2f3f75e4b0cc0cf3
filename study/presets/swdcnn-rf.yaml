description: SWDCNN-RF against WDCNN and CNN-ResNeSt, at 48 kHz on four speeds
architectures: [wdcnn, cnn-resnest, swdcnn, swdcnn-rf]
sensors: [DE]
sample_rate: 48000
labels: types
protocol: random
train_conditions: [0, 1, 2, 3]
windows: {train: null, validation: null, test: null}
fractions: [0.56, 0.14, 0.3]  # with refit, the finals train and test on 7:3
refit: true
search_recipe: false
tune_for: held-out
shift: false
schedule: constant
epochs: 50
noise: []
trials: 1  # the paper's sizes; more trials tune them on validation
finals: 5
published:
  - {architecture: wdcnn, sensor: DE, column: accuracy, value: 0.975, source: &paper Sensors 25(3) 752}
  - {architecture: cnn-resnest, sensor: DE, column: accuracy, value: 0.987, source: *paper}
  - {architecture: swdcnn-rf, sensor: DE, column: accuracy, value: 0.996, source: *paper}
  - {architecture: wdcnn, sensor: DE, column: train_seconds, value: 148, source: *paper}
  - {architecture: cnn-resnest, sensor: DE, column: train_seconds, value: 123, source: *paper}
  - {architecture: swdcnn-rf, sensor: DE, column: train_seconds, value: 91, source: *paper}

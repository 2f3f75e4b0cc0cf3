description: Every architecture on each sensor, narrow, with its recipe searched; minutes on a CPU
architectures: [serconv, resconv, osaconv, csaconv, md-daconv, wdcnn, cnn-resnest, swdcnn,
                swdcnn-rf, envelope-rf, ordernet, combnet]
skip_unfit: true
trials: 5
finals: 5
epochs: 12
search_share: 0.5
other_noise: [impulsive, hum]
extra_task:
  name: unseen-bearings
  protocol: bearing
  labels: flags
  window: 4096
  windows: {train: 640, validation: 160, test: 320}
  noise: []
  other_noise: []
  trials: 3
  finals: 1
spaces:
  serconv, resconv, osaconv, csaconv, md-daconv:
    layout: 1d
    width: 0.25
    stem: 8
    stem_channels: 32
    stem_pool: 16
    relu: block
    norm_shift: 2.0
    kernel: {start: 128}
    learning_rate: {low: 0.001, high: 0.01, start: [0.004, 0.004, 0.003]}
    weight_decay: {start: 0.05}
    dropout: {high: 0.3, start: 0.1}
  wdcnn:
    width: [0.5, 1.0]
    kernel: {start: [128, 64, 128]}
    learning_rate: {low: 0.001, start: [0.01, 0.005, 0.01]}
    weight_decay: {start: 0.05}
  swdcnn, swdcnn-rf:
    kernel: {start: [128, 64, 128]}
    learning_rate: {low: 0.002, start: 0.008}
    weight_decay: {start: 0.05}
  swdcnn-rf:
    trees: {high: 100, start: 60}
  cnn-resnest:
    width: 0.25
    blocks: {high: 2, start: 1}
    norm: {start: true}
    kernel: {start: 17}
    dropout: {start: 0.1}
    learning_rate: {low: 0.002, start: 0.008}
    weight_decay: {start: 0.05}
  resnet18:
    width: 0.125
    stem: 8
    kernel: [64, 32]
    learning_rate: {default: 0.005, low: 0.001}

description: Like quick, but every trial trains in one way and is scored on plain validation windows
architectures: [serconv, resconv, osaconv, csaconv, md-daconv, wdcnn, cnn-resnest, swdcnn,
                swdcnn-rf, envelope-rf, ordernet]
skip_unfit: true
search_recipe: false
tune_for: held-out
trials: 5
finals: 5
epochs: 8
spaces:
  serconv, resconv, osaconv, csaconv, md-daconv:
    layout: 1d
    width: 0.125
    stem: 8
    norm_shift: 1.0
    learning_rate: {low: 0.001}
    dropout: {high: 0.3}
  wdcnn:
    width: [0.5, 1.0]
    learning_rate: {default: 0.005, low: 0.001}
  swdcnn, swdcnn-rf:
    learning_rate: {default: 0.008, low: 0.002}
  cnn-resnest:
    width: 0.25
    blocks: {high: 2}
    norm: true
    kernel: {default: 9}
    dropout: {default: 0.1, high: 0.3}
    learning_rate: {default: 0.008, low: 0.002}
  resnet18:
    width: 0.125
    stem: 8
    kernel: [64, 32]
    learning_rate: {default: 0.005, low: 0.001}

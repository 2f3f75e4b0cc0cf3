# The work of plain_optuna.py and stock_tune.py, for `python -m study.run`.
extends: null
architectures: [wdcnn]
sensors: [DE]
conditions: [0]
references: false
window: 2048
batch_size: 64
windows: {train: 1280, validation: 320}
shift: false
schedule: constant
trials: 24
epochs: 30
prune: false
search_recipe: false
tune_for: held-out
finals: 0
spaces:
  wdcnn:
    replace: true
    learning_rate: {low: 1e-4, high: 1e-2}
    weight_decay: 0
    kernel: [32, 64, 128]
  serconv:
    replace: true
    learning_rate: {low: 1e-4, high: 1e-2}
    weight_decay: 0

description: The five block networks as their paper trains them; for GPUs
architectures: [serconv, resconv, osaconv, csaconv, md-daconv]
protocol: random
conditions: [0]
window: 1024
windows: {train: null, validation: null, test: null}
fractions: [0.56, 0.14, 0.3]  # with refit, the finals train and test on 7:3
refit: true
search_recipe: false
tune_for: held-out
shift: false
schedule: constant
epochs: 100
noise: []
test_curve: true
objective: mean
trials: 1  # the paper's settings; more trials tune them on validation
finals: 5
spaces:
  serconv, resconv, osaconv, csaconv, md-daconv:
    optimiser: sgd  # the paper names none; this one matches its loss (docs/models.md)
    sgd_momentum: 0.9
    weight_decay: 0
published:
  - {architecture: serconv, sensor: DE, column: mean_accuracy, value: 0.8361, source: &paper preprints.org 202409.1055}
  - {architecture: resconv, sensor: DE, column: mean_accuracy, value: 0.8262, source: *paper}
  - {architecture: osaconv, sensor: DE, column: mean_accuracy, value: 0.8785, source: *paper}
  - {architecture: csaconv, sensor: DE, column: mean_accuracy, value: 0.8899, source: *paper}
  - {architecture: md-daconv, sensor: DE, column: mean_accuracy, value: 0.9129, source: *paper}
  - {architecture: serconv, sensor: FE, column: mean_accuracy, value: 0.8344, source: *paper}
  - {architecture: resconv, sensor: FE, column: mean_accuracy, value: 0.8442, source: *paper}
  - {architecture: osaconv, sensor: FE, column: mean_accuracy, value: 0.8551, source: *paper}
  - {architecture: csaconv, sensor: FE, column: mean_accuracy, value: 0.8635, source: *paper}
  - {architecture: md-daconv, sensor: FE, column: mean_accuracy, value: 0.8783, source: *paper}
  - {architecture: serconv, sensor: DE, column: mean_loss, value: 0.259661, source: *paper}
  - {architecture: resconv, sensor: DE, column: mean_loss, value: 0.251315, source: *paper}
  - {architecture: osaconv, sensor: DE, column: mean_loss, value: 0.193673, source: *paper}
  - {architecture: md-daconv, sensor: DE, column: mean_loss, value: 0.139110, source: *paper}
  - {architecture: md-daconv, sensor: FE, column: mean_loss, value: 0.202199, source: *paper}

extends: quick
description: The standard benchmark. Every architecture on unseen conditions, bearings and rigs
data: [cwru, hit_sm, mfpt, paderborn, ottawa_uored, hust, hustbearing, vit_sq, dlr]
architectures: [serconv, resconv, osaconv, csaconv, md-daconv, wdcnn, cnn-resnest, swdcnn,
                swdcnn-rf, resnet18, udtl, envelope-rf, ordernet, combnet, fft-mlp, fft-svm,
                cnn-bilstm, mscnn, stft-cnn, drsn, qcnn, wkn, liconvformer, minirocket]
skip_unfit: true
sample_rate: 12000
window: 4096
windows: {train: 512, validation: 128, test: 256}
noise: []
other_noise: []
extra_task: null
trials: 3
finals: 1
default_finals: false
search_share: 0.33
tasks:
  - {name: conditions, protocol: load, labels: types, folds: 1, finals: 2, rigs: each, optional: true}
  - {name: bearings, protocol: bearing, labels: flags, rigs: each, optional: true}
  - {name: rigs, protocol: rig, labels: types, window: 8192, optional: true}
spaces:
  fft-mlp:
    width: 0.25
    log: {start: true}
    learning_rate: {low: 0.001, start: 0.005}
    weight_decay: {start: 0.05}
    dropout: {start: 0.0}
  fft-svm:
    bands: {start: 512}
    log: {start: [true, false]}
    cost: {start: 10.0}
    gamma: {start: 1.0}
  cnn-bilstm, mscnn, wkn:
    stem: 16
    kernel: 64
    learning_rate: {low: 0.001, start: 0.008}
    weight_decay: {start: 0.05}
  cnn-bilstm:
    width: 0.5
    layers: 1
    dropout: {start: 0.1}
  mscnn:
    width: 0.5
    scales: 3
    dropout: {start: 0.1}
  wkn:
    width: 0.25
    wavelet: {start: [laplace, morlet]}
    dropout: {start: 0.0}
  stft-cnn:
    width: 0.25
    segment: 64
    frames: 32
    log: {start: true}
    learning_rate: {low: 0.001, start: 0.005}
    weight_decay: {start: 0.05}
    dropout: {start: 0.0}
  drsn, qcnn, liconvformer:
    stem: 16
    kernel: 64
    learning_rate: {low: 0.002, start: 0.015}
    weight_decay: {start: 0.05}
  drsn:
    width: 2.0
    blocks: 1
    dropout: {start: 0.0}
  qcnn:
    width: 0.25
    pace: {start: 0.1}
    dropout: {start: 0.1}
  liconvformer:
    width: 0.25
    dropout: {start: 0.0}
  minirocket:
    features: 840
    dilations: 8
    stride: 8
  udtl:
    width: 0.25
    stem: 8
    learning_rate: {low: 0.001, start: 0.006}
    weight_decay: {start: 0.05}
    dropout: {start: 0.1}
  resnet18:
    stem: 16
    learning_rate: {start: 0.008}
    weight_decay: {start: 0.05}

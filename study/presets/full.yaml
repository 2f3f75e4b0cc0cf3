description: Whole search spaces, paper widths included, at 40 trials a cell; for GPUs
architectures: [serconv, resconv, osaconv, csaconv, md-daconv, wdcnn, cnn-resnest, swdcnn,
                swdcnn-rf, resnet18, envelope-rf, ordernet, combnet, fft-mlp, fft-svm, cnn-bilstm,
                mscnn, stft-cnn, drsn, qcnn, wkn, liconvformer, minirocket]
skip_unfit: true
trials: 40
finals: 5
epochs: 30
other_noise: [impulsive, hum]
windows: {train: 2560, validation: 640, test: 640}

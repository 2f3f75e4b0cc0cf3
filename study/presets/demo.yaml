extends: quick
description: The same study, smaller, on simulated signals; needs no download
data: simulated
trials: 3
finals: 3
epochs: 6
windows: {train: 640, validation: 160, test: 320}

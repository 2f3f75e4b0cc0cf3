extends: plain
description: Three yes/no labels on bearings that training and tuning never saw
protocol: bearing
labels: flags
window: 12000
windows: {train: null, validation: null, test: null}
noise: []
epochs: 20
finals: 1

extends: quick
description: Each rig of the sources that you give in turn, by models of the other rigs
protocol: rig
labels: types
sample_rate: 12000
window: 8192
windows: {train: 512, validation: 128, test: 256}
noise: []
other_noise: []
extra_task: null
finals: 2

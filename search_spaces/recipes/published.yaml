# The papers name no schedule, augmentation or smoothing, so their networks' default has none.
extends: network
space:
  schedule: {default: constant}

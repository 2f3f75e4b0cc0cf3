# For models on fixed features. These read the level, so its changes are searched too.
space:
  augment_white: {default: 0.0, low: 0.0, high: 1.0, start: [0.5, 0.0, 0.7]}
  augment_coloured: {default: 0.0, low: 0.0, high: 0.5}
  augment_snr: {default: -4.0, low: -8.0, high: 4.0, start: -6.0}
  augment_path: {default: 0.0, low: 0.0, high: 8.0, start: [2.5, 2.5, 0.0]}
  augment_gain: {default: 0.0, low: 0.0, high: 12.0, start: [0.0, 0.0, 3.0]}

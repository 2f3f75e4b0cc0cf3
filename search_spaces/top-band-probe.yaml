description: Shortcut probe, a small forest on the share of energy in the top tenth of the spectrum
reference: true
space:
  trees: 30
  depth: 6

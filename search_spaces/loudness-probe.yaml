description: Shortcut probe, a small forest on the RMS alone
reference: true
space:
  trees: 30
  depth: 6

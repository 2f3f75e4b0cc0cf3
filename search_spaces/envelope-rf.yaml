description: Random forest on five statistics and envelope-spectrum peaks (Vieira et al.)
needs: [rpm, geometry]
recipe: features
space:
  trees: {default: 100, low: 50, high: 200, log: true, integer: true}
  depth: {default: 20, low: 6, high: 30, integer: true}
  leaf: {default: 1, low: 1, high: 8, log: true, integer: true}

description: Defect evidence in shaft orders on a physical prior, with a spectral branch for classes
needs: [rpm, geometry]
designed_on:
  cwru: The figures of ordernet are development scores, since it was designed on part of CWRU.
recipe: features
space:
  learning_rate: {default: 0.003, low: 0.001, high: 0.01, log: true}
  weight_decay: 0.01
  slip: {default: 0.012, low: 0.008, high: 0.02, log: true}
  spectrum: {default: auto, choices: [auto, false]}
  resonances: true
  peaks: true
  orders: true
  whiten: true
  notch: true
  prior: true
  rivals: true
  impulses: true
  cage: true
  level: true

description: Defect evidence at the speed that the signal shows, weighed as on simulated machines
needs: [rpm, geometry]
designed_on:
  cwru: &seen The figures of combnet are development scores, since its design saw this data.
  hit_sm: *seen
  mfpt: *seen
  xjtu_sy: *seen
space:
  learning_rate: {default: 0.02, low: 0.005, high: 0.05, log: true}
  weight_decay: 0.0
  stiffness: {default: 0.01, low: 0.003, high: 0.1, log: true}
  reach: 0.11
  follow: true

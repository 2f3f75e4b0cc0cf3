extends: unseen-bearing
description: The 100 splits by bearing of Vieira et al., with one search for all (not nested)
architectures: [wdcnn, envelope-rf, ordernet]
protocol: vieira
published:
  - {architecture: envelope-rf, sensor: pooled, column: auroc, value: 0.855, source: &paper Vieira et al. arXiv 2509.22267}
  - {architecture: wdcnn, sensor: pooled, column: auroc, value: 0.632, source: Vieira et al. (second-hand)}

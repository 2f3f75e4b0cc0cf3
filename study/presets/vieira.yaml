extends: unseen-bearing
description: The 100 splits by bearing of Vieira et al., with one search for all (not nested)
architectures: [wdcnn, envelope-rf, ordernet, combnet]
protocol: vieira
window: 1s
published:
  - {data: cwru, architecture: envelope-rf, column: auroc, value: 0.855, source: Vieira et al. arXiv 2509.22267}
  - {data: cwru, architecture: wdcnn, column: auroc, value: 0.632, source: &reported Vieira et al. (second-hand)}
  - {data: ottawa_uored, architecture: envelope-rf, column: auroc, value: 0.8558, source: &forest "Vieira et al., their forest"}
  - {data: ottawa_uored, architecture: wdcnn, column: auroc, value: 0.9069, source: *reported}
  - {data: paderborn, architecture: envelope-rf, column: auroc, value: 0.6967, source: *forest}
  - {data: paderborn, architecture: wdcnn, column: auroc, value: 0.5951, source: *reported}
  - {data: paderborn_real, architecture: envelope-rf, column: auroc, value: 0.6967, source: *forest}
  - {data: paderborn_real, architecture: wdcnn, column: auroc, value: 0.5951, source: *reported}

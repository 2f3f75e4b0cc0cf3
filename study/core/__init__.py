"""The words that all layers share: recordings, labels, windows, splits, tasks and errors."""

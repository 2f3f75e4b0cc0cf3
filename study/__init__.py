"""Leak-free, distributed hyperparameter studies of bearing-diagnosis architectures."""

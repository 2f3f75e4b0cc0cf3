"""What to train next: spaces, an Optuna study per cell, pruning and budgets."""

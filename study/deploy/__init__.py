"""Using a study's models on new signals: prediction and export."""

"""`python -m study.data`, and the public names of resampling and the simulator."""

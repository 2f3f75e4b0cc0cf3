"""What a deployed model is familiar with, and the checks that tell when an input is not."""

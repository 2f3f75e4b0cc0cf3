"""The fast path of the shared layers on one x86-64 core."""

"""The user's own recordings, from a manifest or from arrays."""

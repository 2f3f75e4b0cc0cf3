"""One file per architecture, found by name, and the layers that they share."""

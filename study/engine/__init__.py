"""Ray: connecting, checking the nodes, and running a schedule through Tune."""

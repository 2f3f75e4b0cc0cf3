"""One file per protocol, found by name. docs/extending.md says what a file defines."""

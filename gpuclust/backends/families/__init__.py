"""The parts of the `Backend` protocol that only one family of algorithms uses."""

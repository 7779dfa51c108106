"""The models of dynamic systems."""

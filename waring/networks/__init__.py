"""Replacing a trained network with one or two layers of flexible activations."""

from waring.networks.solve import compress

__all__ = ["compress"]

"""Decoupling into blocks, each a polynomial map of a few linear forms."""

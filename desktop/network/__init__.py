"""Seeing into a neural network."""

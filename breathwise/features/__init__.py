"""Samples to measurements of breathing."""

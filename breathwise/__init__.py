"""Breathing and an explained emotional state from a Doppler radar."""

from breathwise.errors import InputError

__version__ = "0.3.0"
__all__ = ["InputError", "__version__"]

"""Shows the readings of recordings: as text, JSON, CSV or a picture."""

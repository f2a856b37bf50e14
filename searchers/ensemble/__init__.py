"""Ensemble selection, scoring the held-out rows, and fitting the members."""

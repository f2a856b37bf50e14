"""Chooses input columns: what may be chosen, the search, and the held-out curve."""

"""The models that are fitted to a subset."""

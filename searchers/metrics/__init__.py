"""Metrics, and the scales on which predictions are scored."""

"""Gradient boosting of randomised trees, compiled."""

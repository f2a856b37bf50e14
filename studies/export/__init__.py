"""Prediction tables, submissions, and writing them."""

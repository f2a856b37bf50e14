"""Families for text and pairs of texts."""

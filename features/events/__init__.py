"""Families for one-to-many tables."""

"""Families for numbers, categories, dates, coordinates and missing values."""

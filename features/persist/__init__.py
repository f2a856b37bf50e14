"""Fitted state on disk: the archive, the classes' stored names, and migrations."""

"""The study folder: its manifest, lock, status and storage."""

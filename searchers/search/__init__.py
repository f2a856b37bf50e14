"""The subset search: its space, objective, searchers, loop and storage."""

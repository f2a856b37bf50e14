"""Labelled rows cut from an event log: one for each active entity at each cutoff."""

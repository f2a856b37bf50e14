"""Invents features by annealing over expressions, guided by what a quick model gets wrong."""

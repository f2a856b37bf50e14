"""The stack: a weighted mean of whole-bank models. Its margins are the summary."""

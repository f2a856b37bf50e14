"""Features that a search invents: their expressions, and how to compute them."""

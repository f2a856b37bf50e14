"""A finished model: its predictor, assessment and explanations."""

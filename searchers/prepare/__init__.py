"""All that comes before the search: the folds, the bank, pruning and the summary."""

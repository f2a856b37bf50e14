"""Cross-validation: splits, groups, folds and cross-fitting."""

"""Many fitted models as one compiled pass, which serves one row as it does a million."""

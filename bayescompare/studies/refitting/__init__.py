"""What the studies share: rows to resample, and fits of any estimator on them."""

"""What a column says about the target: the estimators behind feature selection."""

"""Studies that refit a model: bias and variance, learning curves, error estimates and feature selection."""

"""Estimators of mutual information, and the other scores behind feature selection."""

"""The comparison of models, and the studies that refit them."""

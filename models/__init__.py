"""The PyMC models, one a file. They state the probabilities and know nothing of inference."""

"""The mode of a PyMC model, its check against the hand-written solver, and other libraries' penalties."""

"""Our Hamiltonian Monte Carlo, for a model that has a fast density."""

"""Hand-written losses, optimisers and closed forms, on plain arrays."""

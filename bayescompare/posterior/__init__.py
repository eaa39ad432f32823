"""Drawing from posteriors, judging and scoring the draws, and saving them."""

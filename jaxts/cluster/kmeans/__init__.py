"""k-means: one assignment step and one update step, under several drivers."""

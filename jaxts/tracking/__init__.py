"""DKCA: k-means carried from one time slice to the next."""

"""Model files: a zip archive of one JSON description and plain `.npy` arrays. No pickle."""

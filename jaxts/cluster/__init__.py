"""Clusterers of points, or of anything that has distances."""

"""DKCA's step from slice to slice, and its record of what changed."""

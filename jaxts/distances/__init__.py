"""Distances between series, and the search for neighbours."""

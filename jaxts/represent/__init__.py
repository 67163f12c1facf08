"""Representations: the points or reduced forms that stand for series."""

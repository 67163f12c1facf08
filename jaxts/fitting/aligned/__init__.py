"""SDCTS as published: eq. 12 in tiles, and the sequential rules."""

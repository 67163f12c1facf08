"""Users' input, in memory or in files, brought to one canonical form."""

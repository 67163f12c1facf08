"""Users' series and points in one checked form, and their scaling and alignment."""

"""The default way from series to clusters, through their shape profile."""

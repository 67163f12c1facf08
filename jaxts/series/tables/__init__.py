"""From a table's columns to the series that it holds."""

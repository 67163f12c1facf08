"""Files: tables, archive formats and saved models."""

"""Find fuzzy duplicates inside DuckDB."""

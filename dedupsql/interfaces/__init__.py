"""The ways in: Python, SQL and the shell."""

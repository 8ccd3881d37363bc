"""Ctrl-C, as it comes out of DuckDB."""


def is_ctrl_c(error: Exception) -> bool:
    """DuckDB reports it in one of two ways, depending on whether it landed in a Python function."""
    return str(error) == "Query interrupted" or "executing the UDF: KeyboardInterrupt" in str(error)

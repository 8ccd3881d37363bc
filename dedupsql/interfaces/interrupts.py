"""Ctrl-C, as it comes out of DuckDB."""


def is_ctrl_c(error: BaseException) -> bool:
    """DuckDB reports it in one of two ways, depending on whether it landed in a Python function."""
    text = str(error)
    return isinstance(error, KeyboardInterrupt) or text == "Query interrupted" or "UDF: KeyboardInterrupt" in text

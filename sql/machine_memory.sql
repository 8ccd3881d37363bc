-- DuckDB's default limit is four fifths of what the machine, or the container, has.
SELECT parse_formatted_bytes(current_setting('memory_limit')) * 1.25 AS bytes

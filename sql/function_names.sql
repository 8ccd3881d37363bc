-- Every function that an expression may call, for suggesting the nearest to a misspelt one.
SELECT DISTINCT function_name FROM duckdb_functions() ORDER BY ALL

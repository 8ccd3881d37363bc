SELECT function_name FROM duckdb_functions() WHERE starts_with(function_name, '__dedupsql_')

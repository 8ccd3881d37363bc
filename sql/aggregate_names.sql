-- DuckDB's aggregate functions, and its macros that stand for one.
SELECT function_name AS name FROM duckdb_functions() WHERE function_type = 'aggregate'
UNION
SELECT unnest(['geomean', 'geometric_mean', 'wavg', 'variant_group_array',
               'weighted_avg', 'json_group_array', 'json_group_object', 'json_group_structure'])

-- A column that the source lacks resolves to the outer query's.
(SELECT (SELECT {column} FROM __dedupsql_source_{number} LIMIT 0) FROM (SELECT NULL::VARCHAR AS {column}))

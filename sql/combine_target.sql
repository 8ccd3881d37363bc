-- For the view $1.$2.$3, whose first two parts may be empty: is its database read-only, and did combine make it?
WITH target AS (
    SELECT database_name, readonly
    FROM duckdb_databases()
    WHERE lower(database_name) IN (lower($1), lower($2), lower(current_database()))
    ORDER BY lower(database_name) = lower($1) DESC, lower(database_name) = lower($2) DESC
    LIMIT 1
)
SELECT readonly, (
    SELECT coalesce(bool_and(contains(sql, 'dedupsql_query')), false)
    FROM duckdb_views() AS views
    WHERE lower(view_name) = lower($3) AND views.database_name = if(readonly, 'temp', target.database_name)
)
FROM target

-- Read once, so that the rows that were grouped are the rows that come back.
__dedupsql_source_{number} AS MATERIALIZED (
    SELECT row_number() OVER () - 1 AS __dedupsql_row, * FROM query_table({table})
)

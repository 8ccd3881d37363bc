-- The engine knows ids as text. They go back to the type of the key column.
SELECT cast_to_type(id_a, like_id) AS id_a, cast_to_type(id_b, like_id) AS id_b, score
FROM __dedupsql_found, (SELECT {id_type} AS like_id)
ORDER BY __dedupsql_row

SELECT * EXCLUDE (__dedupsql_row) FROM __dedupsql_found ORDER BY __dedupsql_row

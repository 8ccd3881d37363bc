SELECT {columns} FROM __dedupsql_found ORDER BY __dedupsql_row

-- Each row of the source, in its order, beside what was found about it.
SELECT * EXCLUDE (__dedupsql_row)
FROM __dedupsql_source_1 JOIN __dedupsql_found USING (__dedupsql_row)
ORDER BY __dedupsql_row

-- The closing NULL tells the run the source's columns, even if it has no rows.
SELECT count(__dedupsql_feed(__dedupsql_run.id, {number}, fed))
FROM __dedupsql_run, (
    SELECT __dedupsql_plain AS fed FROM (SELECT {columns} FROM __dedupsql_source_{number}) AS __dedupsql_plain
    UNION ALL SELECT NULL
)

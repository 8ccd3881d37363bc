-- What a call of dedup() or its like stands for: open a run, feed it, wait for it, and collect what it found.
-- Each part reads the one before, which is all that keeps them in order.
WITH RECURSIVE
{sources},
__dedupsql_run AS MATERIALIZED (SELECT __dedupsql_open({connection}, current_query_id(), {call}) AS id),
__dedupsql_fed AS MATERIALIZED (SELECT sum(fed) AS fed FROM ({feeds}) AS feeds(fed)),
__dedupsql_waiting(id, done) AS (
    SELECT id, fed < 0 FROM __dedupsql_run, __dedupsql_fed
    UNION ALL
    SELECT id, __dedupsql_wait(id) FROM __dedupsql_waiting WHERE NOT done
),
__dedupsql_collected AS MATERIALIZED (SELECT __dedupsql_collect(id) AS found FROM __dedupsql_waiting WHERE done),
__dedupsql_found AS MATERIALIZED (
    SELECT unnest(range(found.count)) AS __dedupsql_row, {columns}
    FROM __dedupsql_collected
    WHERE if(found.error IS NULL, true, error(found.error))
)
FROM ({query})

-- One row per entity, under its most used spelling.
SELECT "dedupsql group", {keys},
       list_sort(list(nullif(spelling, '|blank|'))) AS spellings,
       {totals},
       {difference} AS difference,
       CASE
           WHEN min("dedupsql first ledger") = max("dedupsql last ledger") THEN 'only in one source'
           WHEN NOT ({agree}) THEN 'differs'
           WHEN bool_and({agree_alone}) THEN 'balanced'
           ELSE 'balanced after merging'
       END AS status,
       {agree} AS "dedupsql agrees"
FROM spellings
GROUP BY "dedupsql group"
ORDER BY "dedupsql group"

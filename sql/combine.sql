-- One row per key in any source. Grouping, unlike a join, lets a NULL key meet its like.
{create} VIEW {view} AS
SELECT {keys}, {aggregates}
FROM (
{sources}
)
GROUP BY {keys}
HAVING CASE
    WHEN count(dedupsql_query) = count(DISTINCT dedupsql_query) THEN true
    ELSE error('combine: query ' || mode(dedupsql_query) || ' has several rows for one key. Use GROUP BY ALL.')
END
ORDER BY {keys}

-- Aggregates of groups that are listed member by member. An empty group has one row, with no occurrence.
SELECT "dedupsql candidate" AS candidate, {aggregates}
FROM {members}
WHERE "dedupsql occurrence" IS NOT NULL
GROUP BY 1
UNION ALL
SELECT "dedupsql candidate", of_nothing.*
FROM {members}, (SELECT {aggregates} FROM {members} WHERE false) AS of_nothing
WHERE "dedupsql occurrence" IS NULL

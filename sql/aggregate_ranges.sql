-- Aggregates of groups that are ranges of one list. After the list comes a row for each group, whose window looks back
-- at its range. DuckDB's segment trees make that near-linear, however deeply the ranges nest.
SELECT "dedupsql candidate" AS candidate, {aggregates}
FROM {members}
WINDOW span AS (ORDER BY "dedupsql position" ROWS BETWEEN "dedupsql first" PRECEDING AND "dedupsql last" PRECEDING)
QUALIFY "dedupsql candidate" >= 0

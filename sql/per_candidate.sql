-- Expressions over aggregates, for each candidate group. Aggregates that share a path and a FILTER come as one table.
SELECT candidate, {expressions}
FROM {aggregates}

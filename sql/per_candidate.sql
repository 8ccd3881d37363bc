-- Expressions over aggregates, for each candidate group. Each join brings the aggregates that share a path and a FILTER.
SELECT candidate, {expressions}
FROM candidates
{joins}

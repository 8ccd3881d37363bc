-- The list of one names the answer, so that it is computed once.
CREATE OR REPLACE TEMP MACRO dedup_similarity(measure, a, b) AS
[if(answer.error IS NULL, answer.score, error(answer.error))
 FOR answer IN [__dedupsql_similarity(measure, a::VARCHAR, b::VARCHAR)]][1]

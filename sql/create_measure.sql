CREATE OR REPLACE TEMP MACRO {name}(a, b) AS dedup_similarity({measure}, a, b)

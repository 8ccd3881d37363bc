-- Scores of any type as numbers, and NULL where one is no number. By way of text, a FLOAT 0.7 still reaches 0.7.
SELECT CASE WHEN typeof(score) = 'FLOAT' THEN score::VARCHAR::DOUBLE ELSE TRY_CAST(score AS DOUBLE) END AS score
FROM given

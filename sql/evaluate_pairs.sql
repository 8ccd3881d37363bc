-- R-precision is the precision of the R best pairs, where R is the number of true pairs. Pairs that tie across that
-- place share it in proportion, so that their order does not matter.
WITH judged AS (
    SELECT max(score) AS score, coalesce(a.label = b.label, false) AS correct
    FROM found JOIN truth a ON a.id = least(id_a, id_b) JOIN truth b ON b.id = greatest(id_a, id_b)
    WHERE id_a <> id_b GROUP BY a.id, b.id, correct
),
ties AS (
    SELECT count(*) AS pairs, sum(correct::INTEGER) AS correct_pairs,
           sum(count(*)) OVER (ORDER BY score DESC) - count(*) AS better_pairs
    FROM judged GROUP BY score
),
wanted AS (
    SELECT coalesce(sum(size * (size - 1) // 2), 0)::BIGINT AS r
    FROM (SELECT count(label) AS size FROM truth GROUP BY label)
)
SELECT coalesce(sum(correct_pairs), 0)::BIGINT AS correct_pairs,
       coalesce(sum(pairs), 0)::BIGINT AS found_pairs,
       r AS true_pairs,
       if(r = 0, 1, coalesce(sum(correct_pairs * least(greatest(r - better_pairs, 0), pairs) / pairs), 0) / r) AS r_precision
FROM wanted LEFT JOIN ties ON true GROUP BY r

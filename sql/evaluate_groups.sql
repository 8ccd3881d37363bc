-- Pairs are counted from the sizes of groups, never listed. A row without a label is a group of its own.
WITH labelled AS (
    SELECT coalesce('=' || found.label, id) AS found_label, coalesce('=' || truth.label, id) AS true_label
    FROM (SELECT '#' || id AS id, label FROM truth) truth
    LEFT JOIN (SELECT '#' || id AS id, label FROM found) found USING (id)
),
overlaps_ AS (
    SELECT count(*) AS size,
           sum(count(*)) OVER (PARTITION BY found_label) AS found_size,
           sum(count(*)) OVER (PARTITION BY true_label) AS true_size,
           true_label
    FROM labelled GROUP BY found_label, true_label
)
SELECT (sum(size * (size - 1)) // 2)::BIGINT AS correct_pairs,
       (sum(size * (found_size - 1)) // 2)::BIGINT AS found_pairs,
       (sum(size * (true_size - 1)) // 2)::BIGINT AS true_pairs,
       count(*) FILTER (size = found_size AND size = true_size) / count(DISTINCT true_label) AS exact_groups
FROM overlaps_

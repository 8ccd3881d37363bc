-- One row for each flow of rows into a group, out of one, or between two. Rows that stay are left out.
WITH flows AS (
    SELECT earlier.group_id AS previous_id, later.group_id, count(*) AS row_count
    FROM earlier FULL JOIN later USING (id)
    WHERE earlier.group_id IS DISTINCT FROM later.group_id
    GROUP BY ALL
),
judged AS (
    SELECT *, previous_id IN (SELECT group_id FROM later) AS lives_on, group_id IN (SELECT group_id FROM earlier) AS is_old
    FROM flows
)
SELECT CASE
           WHEN previous_id IS NULL THEN if(is_old, 'grown', 'new')
           WHEN group_id IS NULL THEN if(lives_on, 'shrunk', 'retired')
           WHEN NOT is_old THEN 'split'
           ELSE if(lives_on, 'moved', 'merged')
       END AS change,
       previous_id, group_id, row_count
FROM judged
ORDER BY coalesce(group_id, previous_id), previous_id

-- One row per group. A column gets its sum, or else its most frequent value: a tie goes to the longest text and then
-- to the least value, and a placeholder counts only where there is nothing else.
WITH members AS (
    SELECT {group}::BIGINT AS __dedupsql_group, COLUMNS(lambda name: lower(name) NOT IN [{left_out}])
    FROM __dedupsql_source_1
),
filled AS (
    SELECT __dedupsql_group,
           CASE WHEN typeof({each}) = 'VARCHAR' AND trim({each}::VARCHAR) = '' THEN NULL
                WHEN typeof({each}) IN ('DOUBLE', 'FLOAT') AND isnan(TRY_CAST({each} AS DOUBLE)) THEN NULL
                ELSE {each} END
    FROM members
),
shared AS (SELECT __dedupsql_group FROM members GROUP BY ALL HAVING count(*) > 1),
picked AS (
    FROM filled ANTI JOIN shared USING (__dedupsql_group)
    UNION ALL
    SELECT __dedupsql_group, coalesce(
        mode(
            if(typeof({each}) = 'VARCHAR' AND regexp_full_match({each}::VARCHAR, {placeholder}), NULL, {each})
            ORDER BY if(typeof({each}) = 'VARCHAR', -length({each}::VARCHAR), 0), {each}
        ),
        min({each})
    )
    FROM filled SEMI JOIN shared USING (__dedupsql_group) GROUP BY __dedupsql_group
),
-- Any number may turn out to be summed, so a union with BIGINT gives each room. Booleans pass it as another type.
roomy AS (
    SELECT replace_type(COLUMNS(*), NULL::BOOLEAN, NULL::TIME_NS) FROM picked WHERE false
    UNION ALL SELECT if(COLUMNS(*) IS NULL, NULL::BIGINT, NULL) FROM picked WHERE false
),
widened AS (SELECT replace_type(COLUMNS(*), NULL::TIME_NS, NULL::BOOLEAN) FROM roomy UNION ALL FROM picked)
SELECT __dedupsql_group AS {group},
       coalesce(cast_to_type(found.__dedupsql_sums[alias({own})], {own}), {own}) {aggregates}
FROM widened JOIN __dedupsql_found AS found USING (__dedupsql_group)
ORDER BY __dedupsql_group

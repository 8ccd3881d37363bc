-- Each row of the source, in its order, beside its master and the runner-up, whose ids go back to the key's type.
SELECT source.* EXCLUDE (__dedupsql_row),
       cast_to_type(found.master_id, keys.like_id) AS {master_id}, found.score AS {score},
       cast_to_type(found.runner_up_id, keys.like_id) AS {runner_up_id}, found.runner_up_score AS {runner_up_score}
FROM __dedupsql_source_1 AS source JOIN __dedupsql_found AS found USING (__dedupsql_row),
     (SELECT {id_type} AS like_id) AS keys
ORDER BY source.__dedupsql_row

-- Every row of every ledger, in order, beside its entity. Columns of the same name line up.
SELECT ledgers.* EXCLUDE (__dedupsql_ledger, __dedupsql_row),
       [{labels}][found.ledger + 1] AS {source}, found.entity AS {id}, found.status AS {status}
FROM ({ledgers}) AS ledgers
JOIN __dedupsql_found AS found ON found.ledger = ledgers.__dedupsql_ledger AND found.position = ledgers.__dedupsql_row
ORDER BY found.ledger, found.position

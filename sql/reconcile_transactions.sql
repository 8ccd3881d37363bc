SELECT booked."dedupsql ledger", booked."dedupsql row", entities.id, entities.status
FROM (SELECT * REPLACE ({tidy_keys}) FROM ({ledgers})) AS booked
JOIN spellings ON {same_keys}
JOIN entities ON entities.id = spellings."dedupsql group"

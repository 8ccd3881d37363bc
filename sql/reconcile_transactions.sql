SELECT booked."dedupsql ledger", booked."dedupsql row", entities.id, entities.status
FROM booked
JOIN spellings ON {same_keys}
JOIN entities ON entities.id = spellings."dedupsql group"

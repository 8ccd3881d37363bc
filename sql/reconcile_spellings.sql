-- One row per spelling in any ledger. Its keys as one text name it, for same, different and previous.
-- Bars in a key are doubled, so no two spellings get the same text.
SELECT coalesce(nullif(concat_ws(' | ', {escaped_keys}), ''), '|blank|') AS spelling,
       {keys}, {totals},
       count(*) AS "dedupsql transactions",
       min("dedupsql ledger") AS "dedupsql first ledger", max("dedupsql ledger") AS "dedupsql last ledger"
FROM booked
GROUP BY {keys}
ORDER BY spelling

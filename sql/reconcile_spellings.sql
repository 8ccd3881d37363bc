-- One row per spelling in any ledger. Its keys as one text name it, for same, different and previous; their bars are
-- doubled, so that no two get the same text. Blank keys become NULL only once the transactions have been summed.
WITH per_ledger AS ({per_ledger}),
tidied AS (SELECT * REPLACE ({tidy_keys}) FROM per_ledger)
SELECT coalesce(nullif(concat_ws(' | ', {escaped_keys}), ''), '|blank|') AS spelling,
       {keys}, {totals},
       (sum("dedupsql transactions")::BIGINT << 16) + least(length(spelling), 65535) AS "dedupsql standing",
       min("dedupsql ledger") AS "dedupsql first ledger", max("dedupsql ledger") AS "dedupsql last ledger"
FROM tidied
GROUP BY {keys}
ORDER BY spelling

SELECT {keys}, sum({total}) AS {total}, count(*) AS "dedupsql transactions", {number} AS "dedupsql ledger"
FROM ledger_{number}
GROUP BY {keys}

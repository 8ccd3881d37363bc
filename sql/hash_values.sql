-- Values that differ only in letter case or outer spaces hash alike, and a blank adds nothing to a sum of hashes.
SELECT if(trim(value) <> '', hash(lower(trim(value))), 0) AS hash FROM items

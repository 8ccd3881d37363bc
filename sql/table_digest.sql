-- The same for any order of the rows.
SELECT count(*) AS size, sum(md5_number_lower(items::VARCHAR))::VARCHAR AS digest FROM items

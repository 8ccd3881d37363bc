-- A number for each distinct value of any type, nested ones too, and -1 for NULL.
SELECT CASE WHEN value IS NULL THEN -1 ELSE dense_rank() OVER (ORDER BY value) - 1 END::INTEGER AS code
FROM items
ORDER BY position

-- Keys of any type as text, so that two tables' keys can be compared.
SELECT key::VARCHAR AS key FROM keys

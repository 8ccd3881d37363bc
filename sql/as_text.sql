-- Values of any type, spelled as DuckDB spells them.
SELECT value::VARCHAR AS value FROM items

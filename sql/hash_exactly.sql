SELECT hash(value) AS hash FROM items

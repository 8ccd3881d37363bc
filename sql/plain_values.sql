SELECT {columns} FROM items

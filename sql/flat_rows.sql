-- The rows, with nested columns as JSON text.
SELECT {columns} FROM rows

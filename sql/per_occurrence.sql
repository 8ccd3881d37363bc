-- An expression's value for each occurrence of a path, in order. On no occurrences, it tells the expression's type.
SELECT {expression} AS value FROM occurrences

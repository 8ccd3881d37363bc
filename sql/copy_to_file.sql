-- The file is already a draft, so DuckDB needs none of its own.
COPY (SELECT {columns} FROM rows) TO {file} ({options}, COMPRESSION {compression}, USE_TMP_FILE false)

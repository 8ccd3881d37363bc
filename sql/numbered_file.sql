__dedupsql_source_{number} AS (
    SELECT file_row_number AS __dedupsql_row, * FROM read_parquet({file}, hive_partitioning = false)
)

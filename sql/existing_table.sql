-- What stands where CREATE TABLE would put $database.$schema.$name. In a name of two parts, the first may be either.
SELECT table_type
FROM information_schema.tables
WHERE lower(table_name) = lower($name) AND (
    lower(table_catalog) = lower(coalesce($database, current_database()))
        AND lower(table_schema) = lower(coalesce($schema, current_schema()))
    OR $database IS NULL AND lower(table_catalog) = lower($schema) AND table_schema = 'main'
)

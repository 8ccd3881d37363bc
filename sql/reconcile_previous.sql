-- An earlier run's entities, as one row per spelling. A CSV file or a sheet holds each list as JSON text.
SELECT coalesce(spelling, '|blank|'), id FROM (SELECT unnest({listed}) AS spelling, id FROM entities)

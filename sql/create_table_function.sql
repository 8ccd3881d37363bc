CREATE OR REPLACE TEMP MACRO {name}({parameters}) AS TABLE
FROM query(__dedupsql_plan(
    '{name}', to_json(struct_pack({arguments}))::VARCHAR, {connection}, current_setting('enable_external_access'), NULL
))

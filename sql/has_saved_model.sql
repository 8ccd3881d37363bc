-- Whether a saved result's model table exists. Serialising a plan binds the query, and reports rather than raises.
(json_serialize_plan({query}) ->> 'error') = 'false'

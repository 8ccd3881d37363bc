-- The one row of a saved result's NAME_model. Later formats may add columns, but never change these.
SELECT $format::INTEGER AS format, $model::VARCHAR AS model, $threshold::DOUBLE AS threshold,
       $id_column::VARCHAR AS id_column, $prefix::VARCHAR AS prefix, $highest_group_id::BIGINT AS highest_group_id,
       $settings::VARCHAR AS settings

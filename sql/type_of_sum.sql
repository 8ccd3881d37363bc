-- A NULL of the type of a column's sum. The scale of amounts written as text cannot be known before they are read.
(SELECT sum(replace_type(item, NULL::VARCHAR, NULL::DECIMAL(38, 6)))
 FROM (SELECT unnest([like_column], recursive := true) AS item FROM (SELECT {like_column} AS like_column)))

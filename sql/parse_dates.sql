-- Each text by the first format that fits it, or NULL.
SELECT try_strptime(text, $formats) AS moment FROM texts

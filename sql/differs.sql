-- As text, since the earlier rows may have been stored in a text file.
SELECT coalesce(earlier::VARCHAR, '') <> coalesce(later::VARCHAR, '') AS differs FROM versions

-- Each film is an XML element with nested parts. No model is needed: the file's own structure is compared.
SELECT id, group_id FROM dedup('examples/films.xml', id := 'id');

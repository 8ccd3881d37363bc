SELECT sum(COLUMNS(* EXCLUDE (code))) FROM items GROUP BY code ORDER BY code

-- An order that follows the rows' values and then their ids, never their positions.
SELECT position FROM fingerprints ORDER BY fingerprint, tiebreak, position

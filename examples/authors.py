"""Two catalogues list the same papers, and spell their authors differently. A real author has as many in both."""

import duckdb

import dedupsql

con = duckdb.connect()
con.execute("""
    CREATE TABLE library AS FROM (VALUES
        ('Ingrid Halvorsen', 'Sorting on tape'), ('Ingrid Halvorsen', 'Merging on tape'),
        ('Wei Chen', 'Merging on tape'), ('Wendy Cheng', 'Joins revisited'), ('Rafael Montoya', 'Joins revisited')
    ) papers(author, title);
    CREATE TABLE publisher AS FROM (VALUES
        ('I. Halvorsen', 'Sorting on tape'), ('Ingrid Halvorsen', 'Merging on tape'),
        ('Wei Chen', 'Merging on tape'), ('Wendy Cheng', 'Joins revisited'), ('Montoya, Rafael', 'Joins revisited')
    ) papers(author, title);
""")
dedupsql.combine(
    con,
    "authors",
    "SELECT author, count(*) AS in_library FROM library GROUP BY ALL",
    "SELECT author, count(*) AS in_publisher FROM publisher GROUP BY ALL",
)

result = dedupsql.dedup("authors", con, match=["author"], such_that="sum(in_library) = sum(in_publisher)")
for author, papers in result.golden().select("author, in_library").order("author").fetchall():
    print(author, papers)

import json
import socket
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.files import read_file
from dedupsql.sources.nodes import is_node_table, to_objects
from dedupsql.sources.shred import shred
from dedupsql.sources.write import write_file
from dedupsql.sources.xml import read_nodes
from dedupsql.sources.xml_objects import may_be_in_object
from dedupsql.sources.xml_parser import parse

MOVIES = """<movies>
  <movie id="1">
    <title lang="en">Heat</title>
    <cast><actor><name>Al</name><role>Cop</role></actor><actor><name>Bob</name></actor></cast>
  </movie>
  <movie id="2"><title>Up</title><cast><actor><role>Dog</role></actor></cast></movie>
</movies>"""
AL, BOB, DOG = {"name": "Al", "role": "Cop"}, {"name": "Bob", "role": None}, {"name": None, "role": "Dog"}
OBJECTS = [
    {"id": "1", "title": {"lang": "en", "#text": "Heat"}, "cast": {"actor": [AL, BOB]}},
    {"id": "2", "title": {"lang": None, "#text": "Up"}, "cast": {"actor": [DOG]}},
]


@pytest.fixture
def nodes(tmp_path):
    (tmp_path / "movies.xml").write_text(MOVIES)
    return read_nodes(str(tmp_path / "movies.xml"), ReadOptions())


def edited(nodes, statement):
    with duckdb.connect() as con:
        con.from_arrow(nodes).create("nodes")
        con.execute(statement)
        return to_objects(con.sql("FROM nodes ORDER BY hash(node)").to_arrow_table()).to_pylist()


def occurrences(table):
    return {leaf.path: list(zip(leaf.rows, leaf.values.to_pylist(), strict=True)) for leaf in shred(table).leaves()}


def test_objects(read):
    table = read("a.xml", MOVIES)
    assert table.to_pylist() == OBJECTS
    assert [leaf.path for leaf in shred(table).leaves() if leaf.is_attribute] == ["id", "title/lang", "title/#text"]


def test_node_table(nodes):
    assert is_node_table(nodes) and not is_node_table(to_objects(nodes))
    rows = [tuple(row.values()) for row in nodes.to_pylist()]
    assert rows[:2] == [(1, 1, None, "", 1, None, "movie"), (1, 2, 1, "@id", 1, "1", "id")]
    assert rows[8:11] == [
        (1, 9, 5, "cast/actor", 2, None, "actor"),
        (1, 10, 9, "cast/actor/name", 1, "Bob", "name"),
        (2, 11, None, "", 2, None, "movie"),
    ]


def test_edited_nodes(nodes):
    assert edited(nodes, "ALTER TABLE nodes DROP tag") == OBJECTS
    assert edited(nodes, "DELETE FROM nodes WHERE value IS NULL") == OBJECTS
    assert edited(nodes, "DELETE FROM nodes WHERE object = 1")[0]["cast"] == {"actor": {"role": "Dog"}}
    assert edited(nodes, "DELETE FROM nodes") == []
    assert edited(nodes, "UPDATE nodes SET position = -position")[0]["cast"] == {"actor": [BOB, AL]}
    assert edited(nodes, "UPDATE nodes SET value = upper(value)")[1]["title"]["#text"] == "UP"
    added = edited(nodes, "INSERT INTO nodes (object, path, value) VALUES (2, 'cast/size', '1')")
    assert added[1]["cast"] == {"actor": [DOG], "size": "1"}
    with pytest.raises(DedupError, match="two rows for one"):
        edited(nodes, "INSERT INTO nodes FROM nodes")


@pytest.mark.parametrize(
    ("bodies", "objects"),
    [
        (
            ["<t>CO<sub>2</sub> <i a='b'>cap<b>ture</b></i></t>", "<t><i>All</i></t>", "<t>Plain</t>"],
            [{"t": "CO2 capture"}, {"t": "All"}, {"t": "Plain"}],
        ),
        (["<t><![CDATA[a<b]]> &amp;<!-- no --> c<?no?></t>", "<t> </t>"], [{"t": "a<b & c"}, {"t": None}]),
        (["<t>\n  a\nb\n </t>", "<t> 007</t>"], [{"t": "a\nb"}, {"t": " 007"}]),
        (["stray<t>a</t>", "<t>b</t>"], [{"t": "a", "#text": "stray"}, {"t": "b", "#text": None}]),
        (["<t a='1'><a>2</a></t>", ""], [{"t": {"@a": "1", "a": "2"}}, {"t": None}]),
        (["<t xmlns='urn:a'>1</t><n:u xmlns:n='urn:n'>2</n:u>"] * 2, [{"t": "1", "u": "2"}] * 2),
        (["<n:t xmlns:n='urn:n'>1</n:t><t>2</t>"] * 2, [{"n:t": "1", "t": "2"}] * 2),
        (["Ann", "Bob"], [{"#text": "Ann"}, {"#text": "Bob"}]),
        (["<t>a</t><t>b</t>"], [{"t": ["a", "b"]}]),
        ([], []),
    ],
)
def test_content(read, bodies, objects):
    assert read("a.xml", f"<r>{''.join(f'<o>{body}</o>' for body in bodies)}</r>").to_pylist() == objects


@pytest.mark.parametrize(
    ("text", "element"),
    [
        ("<r><header><made>today</made></header><o a='1'/><o a='2'/></r>", None),
        ("<r><made>today</made><body><all><o a='1'/><o a='2'/></all></body></r>", None),
        ("<r><shop><o a='1'/></shop><shop><back><o a='2'/></back></shop></r>", "o"),
        ("<r><x><o a='1'/><o a='2'/></x><y><o a='3'/></y></r>", "x/o"),
        ("<r xmlns:n='urn:n'><n:book a='1'/><article a='2'/></r>", "n:book,article"),
    ],
)
def test_choice_of_object(read, text, element):
    assert read("a.xml", text, element=element).to_pydict() == {"a": ["1", "2"]}


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16"])
def test_declared_encodings(read, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><r><o a="Jörg"/></r>'
    assert read("a.xml", text.encode(encoding)).to_pydict() == {"a": ["Jörg"]}


@pytest.mark.parametrize("location", ["names.dtd", "../elsewhere/names.dtd"])
def test_entities_come_from_a_dtd_in_the_same_folder(read, tmp_path, location):
    (tmp_path / "names.dtd").write_text('<!ENTITY % parts "a"><!ELEMENT o (%parts;)><!ENTITY ouml "&#246;">')
    text = f'<!DOCTYPE r SYSTEM "{location}"><r><o b="&ouml;"><a>J&ouml;rg</a></o></r>'
    assert read("a.xml", text).to_pylist() == [{"b": "ö", "a": "Jörg"}]


def test_no_other_file_is_read(read, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "names.dtd").write_text('<!ENTITY name "Ann">')
    (tmp_path / "link.dtd").symlink_to(tmp_path / "private" / "names.dtd")
    (tmp_path / "notes.txt").write_text("Ann")
    for dtd in ("private/names.dtd", tmp_path / "private" / "names.dtd", "link.dtd"):
        with pytest.raises(DedupError, match=r"line 2: .*'name' not defined.*same folder"):
            read("a.xml", f'<!DOCTYPE r SYSTEM "{dtd}">\n<r><o>&name;</o></r>')
    with pytest.raises(DedupError, match="only a DTD is read"):
        read("a.xml", '<!DOCTYPE r [<!ENTITY name SYSTEM "notes.txt">]><r><o>&name;</o></r>')


def test_nothing_is_fetched(read):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        text = f'<!DOCTYPE r SYSTEM "http://127.0.0.1:{server.getsockname()[1]}/r.dtd"><r><o a="1"/></r>'
        assert read("a.xml", text).to_pydict() == {"a": ["1"]}
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<r>\n<o>\n</r>", "line 3: broken XML"),
        ("<r>\n<o>a</o>", "line 2: broken XML"),
        ("<r>\n<n:o/></r>", "line 2: .*prefix n"),
        ("", "broken XML"),
        (b"<r>\n<o>J\xf6rg</o></r>", "option encoding"),
        ("<r><a x='1'/><a x='1'/><b y='1'/><b y='1'/></r>", "option element .* a,b"),
        ("<r><a x='1' y='1'/><a x='1'/><b x='1' y='1'/></r>", "option element .* a,b"),
        ("<r>" + "".join(f"<k{number}/>" for number in range(3000)) + "</r>", "different paths"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_refusals(read, text, message):
    with pytest.raises(DedupError, match=message):
        read("a.xml", text)


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path):
    tenfold = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    (tmp_path / "1.xml").write_text(f'<!DOCTYPE r [<!ENTITY e0 "ha">{tenfold}]><r><o>&e10;</o></r>')
    (tmp_path / "2.xml").write_text(f'<!DOCTYPE r [<!ENTITY e "{"x" * 10**5}">]><r><o>{"&e;" * 10**5}</o></r>')
    (tmp_path / "3.xml").write_text("<a>" * 10**6)
    script = """
import resource
from dedupsql.sources.files import DedupError, ReadOptions, read_file
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for number in "123":
    try:
        read_file(f"{number}.xml", ReadOptions())
    except DedupError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True, text=True)
    first, second, third = run.stdout.splitlines()
    assert "entities expand" in first and "entities expand" in second and "levels deep" in third


def test_the_parser_keeps_nothing_outside_the_chosen_element(read, tmp_path):
    noise = '<log at="noon"><line>text</line></log>' * 1000
    table = read("a.xml", f"<r>{noise}<in><O>a</O>{noise}<O>b</O></in>{noise}</r>", element="o")
    assert table.to_pydict() == {"#text": ["a", "b"]}
    document = parse(str(tmp_path / "a.xml"), None, partial(may_be_in_object, "o"))
    assert (len(document.path), document.pieces.to_pylist()) == (5, ["a", "b"])


def test_formats_shred_alike(read, tmp_path):
    table = read("a.xml", MOVIES)
    assert occurrences(read("a.jsonl", "\n".join(map(json.dumps, OBJECTS)))) == occurrences(table)
    for name in ("b.parquet", "b.json", "b.xml.gz"):
        write_file(table, str(tmp_path / name))
        assert occurrences(read_file(str(tmp_path / name), ReadOptions())) == occurrences(table)


def test_written_xml_is_the_same_document(read, tmp_path):
    text = MOVIES.replace("<movies>", '<movies xmlns="urn:m">').replace("lang=", "xml:lang=")
    write_file(read("a.xml", text), str(tmp_path / "b.xml"))
    written, given = (
        ElementTree.canonicalize(from_file=tmp_path / name, strip_text=True) for name in ("b.xml", "a.xml")
    )
    assert written == given


def children(depth):
    leaf = st.tuples(st.sampled_from("ab"), st.text("xy", min_size=1, max_size=2))
    return st.lists(leaf | st.tuples(st.sampled_from("cd"), children(depth - 1)) if depth else leaf, max_size=3)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(children(2), min_size=2, max_size=4))
def test_values_agree_with_a_plain_walk(read, objects):
    expected = {}

    def markup(row, path, content):
        if isinstance(content, str):
            expected.setdefault(path[1:], []).append((row, content))
            return content
        return "".join(f"<{tag}>{markup(row, f'{path}/{tag}', inner)}</{tag}>" for tag, inner in content)

    table = read("a.xml", f"<r>{''.join(f'<o>{markup(row, str(), item)}</o>' for row, item in enumerate(objects))}</r>")
    assert table.num_rows == len(objects)
    assert {path: found for path, found in occurrences(table).items() if found} == expected

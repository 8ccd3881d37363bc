import subprocess
import sys

import pyarrow as pa
import pytest

from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.files import read_file
from dedupsql.sources.write import atomically, check_output, write_file

TABLE = pa.table({"id": ["01", "2"], "order": ['a,"b"\n<é>\t&', None]})
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs nameless files and resource limits")


@pytest.fixture
def earlier(tmp_path):
    """An earlier output, which must still be the folder's only file afterwards."""
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    yield path
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "earlier")]


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "parquet", "json", "jsonl.gz", "xlsx", "xml"])
def test_round_trip(tmp_path, extension):
    path = str(tmp_path / f"it's {{a}}.{extension}")
    write_file(TABLE[:0], path)
    assert read_file(path, ReadOptions()).num_rows == 0
    write_file(TABLE, path)
    assert read_file(path, ReadOptions()).to_pylist() == TABLE.to_pylist()
    assert len(list(tmp_path.iterdir())) == 1


def test_standard_output_is_csv_with_nested_columns_as_json(capsys):
    write_file(pa.table({'a"b': ["x"], "n": [1], "a.b": [[{"k": 1}]]}), None)
    assert capsys.readouterr().out == '"a""b",n,a.b\nx,1,"[{""k"":1}]"\n'


def test_xml_from_any_table(tmp_path):
    pairs = pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8()))
    write_file(pa.table({"Given Name": ["x"], "1": [[[True]]], "m": pairs}), str(tmp_path / "a.xml"))
    assert read_file(str(tmp_path / "a.xml"), ReadOptions()).to_pylist() == [
        {"Given_Name": "x", "_1": {"item": "true"}, "m": {"key": "k", "value": "1"}}
    ]
    with pytest.raises(DedupError, match="row 2 holds a control character"):
        write_file(pa.table({"a": ["x", "\x01"]}), str(tmp_path / "a.xml"))


def test_an_input_is_never_overwritten(earlier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    (folder / "soft.csv").symlink_to(earlier)
    (folder / "hard.csv").hardlink_to(earlier)
    for path in (earlier, folder / "soft.csv", folder / "hard.csv"):
        with pytest.raises(DedupError, match="overwrite an input"):
            write_file(TABLE, str(path), ["customers", str(earlier)])


def test_bad_paths_are_refused_at_once(tmp_path):
    with pytest.raises(DedupError, match="no folder"):
        check_output(str(tmp_path / "missing" / "a.csv"))
    with pytest.raises(DedupError, match="is a folder"):
        check_output(str(tmp_path))


def test_permissions_are_kept(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    write_file(TABLE, str(path))
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_interrupt_leaves_the_earlier_output(earlier):
    with pytest.raises(KeyboardInterrupt), atomically(str(earlier)) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt


@on_linux
def test_a_full_disk_and_a_kill_leave_the_earlier_output(earlier):
    script = """
import os, resource, pyarrow as pa
from dedupsql.sources.write import DedupError, atomically, write_file
table = pa.table({"a": [os.urandom(20).hex() for _ in range(2000)]})
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for extension in ("csv", "parquet", "jsonl", "xlsx", "xml"):
    try:
        write_file(table, f"out.{extension}")
    except DedupError as error:
        print(error, flush=True)
with atomically("out.csv") as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""
    run = subprocess.run([sys.executable, "-B", "-c", script], cwd=earlier.parent, capture_output=True, text=True)
    assert (run.returncode, run.stderr, run.stdout.count("cannot be written")) == (-9, "", 5)

import pyarrow as pa
import pytest

from dedupsql import DedupError, memory, pipeline
from dedupsql.options import Options


def test_a_table_that_cannot_fit_is_refused_with_what_it_needs(monkeypatch):
    monkeypatch.setattr(memory, "_available", lambda: 0.5e9)
    rows = pa.table({"name": pa.repeat("Harbour Lights Limited", 1_000_000)})
    with pytest.raises(
        DedupError, match=r"1,000,000 rows needs about 0\.6 GB of memory, and this process may have 0\.5"
    ):
        pipeline.run(rows, Options())


def test_columns_that_are_not_compared_count_once(monkeypatch):
    monkeypatch.setattr(memory, "_available", lambda: 0.7e9)
    rows = pa.table({"name": pa.repeat("x" * 21, 1_000_000), "notes": pa.repeat("x" * 50, 1_000_000)})
    memory.check_memory(rows, ["name"])
    with pytest.raises(DedupError):
        memory.check_memory(rows, ["name", "notes"])


def test_the_machine_has_room_for_a_million_short_rows():
    memory.check_memory(rows := pa.table({"name": pa.repeat("Harbour Lights Limited", 1_000_000)}), ["name"])
    assert memory._available() > memory.BASE_BYTES + rows.nbytes


def test_running_out_is_one_line(monkeypatch):
    monkeypatch.setattr(pipeline, "group", lambda problem: bytearray(2**60))
    with pytest.raises(DedupError, match="out of memory"):
        pipeline.run(pa.table({"name": ["Ann"]}), Options())

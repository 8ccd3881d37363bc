import shutil
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

import dedupsql
from dedupsql.interfaces.cli import main


@pytest.fixture
def con():
    """A connection that knows dedup()."""
    with duckdb.connect() as connection:
        dedupsql.register(connection)
        yield connection


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a copy of examples/."""
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def shell(folder):
    """Runs a command in this process, and checks its exit status."""

    def run(*words, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, words)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

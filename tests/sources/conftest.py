import pytest

from dedupsql.options import ReadOptions
from dedupsql.sources.files import read_file


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a file name, and read it."""

    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(str(tmp_path / name), ReadOptions.of(**options))

    return read

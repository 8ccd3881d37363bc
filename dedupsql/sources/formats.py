"""File formats, told by their extension."""

from pathlib import Path

from dedupsql.errors import DedupError

FORMATS = {
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xml": "xml",
    ".xlsx": "xlsx",
}


def extension(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz")


def format_of(path: str) -> str:
    found = FORMATS.get(extension(path))
    if found is None:
        raise DedupError(f"{path}: the extension names no known format. Use one of {', '.join(FORMATS)}.")
    if found in ("parquet", "xlsx") and is_gzipped(path):
        raise DedupError(f"{path}: {found} files have their own compression. Use a file without .gz.")
    return found

"""The one reader: a file of any supported format as one Arrow table."""

from pathlib import Path

import pyarrow as pa

from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions

FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".parquet": "parquet",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xml": "xml",
    ".xlsx": "xlsx",
}


def extension(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def is_file(name: str) -> bool:
    return extension(name) in FORMATS


def read_file(path: str, options: ReadOptions) -> pa.Table:
    if not Path(path).is_file():
        raise DedupError(f"{path}: there is no such file.")
    if extension(path) == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(path).read()
    from pyarrow import csv

    parse = csv.ParseOptions(delimiter=options.delimiter or ",", newlines_in_values=True)
    types = dict.fromkeys(csv.open_csv(path, parse_options=parse).schema.names, pa.string())
    convert = csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""])
    return csv.read_csv(path, parse_options=parse, convert_options=convert)

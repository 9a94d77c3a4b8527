"""Reads CSV and TSV."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from rag.errors import DocentError
from rag.ingest.formats.types import Converted
from rag.tables.grid import Grid, cells_of
from rag.text import decode

_DECLARED = re.compile(r'"?sep=(.)"?\n')  # Excel's hint
_FENCED = re.compile(r"```\w*\n(.*\n)```\s*", re.DOTALL)  # as copied from a chat


def read(data: bytes) -> Converted:
    text = decode(data)
    if re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE):
        raise DocentError("it is a web page, perhaps a login, and not a table")
    if fenced := _FENCED.fullmatch(text):
        text = "\n" + fenced[1]
    if declared := _DECLARED.match(text):
        text = "\n" + text[declared.end() :]
    delimiter = declared[1] if declared else max("\t;|,", key=lambda each: _fit(text[:100_000], each))
    if not declared and not _fit(text[:100_000], delimiter):
        delimiter = ","
    strict = delimiter != "\t" or text.count('"') % 2 == 1  # Tab-separated files often leave quotes bare.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        rows = cells_of(reader)
    except csv.Error as error:
        raise DocentError(f"line {reader.line_num} cannot be read ({error}). Check the quotes up to there") from error
    return Converted("", grids=(Grid("", rows, usual_mark="." if delimiter == "," else None),))


def _fit(sample: str, delimiter: str) -> int:
    """How many lines it splits alike. csv.Sniffer is misled by titles and decimal commas."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), 200)
    widths = Counter(len(row) for row in rows if row)
    whole = widths.pop(1, 0)
    return max(widths.values()) if widths and widths.total() * 3 >= whole else 0

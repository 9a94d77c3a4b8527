"""Reads the benchmark suites: folders of gzipped JSON lines."""

import gzip
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_rows(suite: Path, name: str) -> list[Row]:
    """The rows of one of a suite's files, such as "corpus" or "messages"."""
    with gzip.open(suite / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]

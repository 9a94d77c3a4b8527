"""What is kept about sources between runs, under data_dir/sources. All of it can be fetched again."""

import json
from pathlib import Path
from typing import Any

from rag.text.files import write_whole
from rag.text.strings import content_hash


def mirror_of(data_dir: Path, key: str) -> Path:
    return data_dir / "sources" / content_hash(key)


def read_notes(file: Path) -> dict[str, Any]:
    try:
        notes = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return notes if isinstance(notes, dict) else {}


def write_notes(file: Path, notes: dict[str, Any]) -> None:
    write_whole(file, json.dumps(notes).encode())

"""Reads the tables of a SQLite file from a copy in memory, so the file is never locked or written."""

import sqlite3
from contextlib import closing
from itertools import chain

from rag.errors import DocentError
from rag.ingest.formats.types import Converted
from rag.sqlite import APPLICATION_ID
from rag.tables.grid import Grid, cells_of


def read(data: bytes) -> Converted:
    if not data.startswith(b"SQLite format 3\0"):
        raise DocentError("it is not a SQLite database")
    if int.from_bytes(data[68:72]) == APPLICATION_ID:
        raise DocentError("it is one of Docent's own databases, which are never indexed. Move it out of the source")
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data[:18] + b"\1\1" + data[20:])  # A database in memory cannot be in WAL mode.
        db.text_factory = lambda text: text.decode(errors="replace")
        db.execute("PRAGMA trusted_schema = OFF")
        names = db.execute(
            """SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
               AND name NOT GLOB 'sqlite_*' ORDER BY name"""
        ).fetchall()
        grids = []
        for (name,) in names:
            quoted = name.replace('"', '""')
            rows = db.execute(f'SELECT * FROM "{quoted}"')
            header = [column[0] for column in rows.description]
            grids.append(Grid(name, cells_of(chain([header], rows)), has_header=True, usual_mark="."))
    return Converted("", grids=tuple(grids))

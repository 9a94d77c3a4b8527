"""Reads a SQLite file together with the changes that are committed to its write-ahead log."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rag.errors import DocentError
from rag.ingest.formats.registry import DATABASE_ENDINGS, MAX_BYTES

_HEADER_BYTES = 32  # They change whenever the log starts again.
_MAX_LOG_BYTES = 4 * MAX_BYTES  # A log holds every version of a page.
_ATTEMPTS = 5


def log_stamp(file: str) -> str:
    """Changes with each commit to the log. Empty for a file that has none."""
    try:
        stat = log.stat() if (log := _log_of(file)) else None
    except FileNotFoundError:
        return ""
    return f":{stat.st_size}:{stat.st_mtime_ns}" if stat and stat.st_size else ""


def read_committed(file: str) -> bytes:
    """The bytes of any file; of a database, as a checkpoint would leave them. Nothing is locked or written there."""
    for _ in range(_ATTEMPTS):
        header = _read_log(file, _HEADER_BYTES)
        data = Path(file).read_bytes()
        log = _read_log(file, _MAX_LOG_BYTES + 1)
        # Whatever a checkpoint wrote meanwhile is also in the log, unless that was started again.
        if header == log[:_HEADER_BYTES] == _read_log(file, _HEADER_BYTES):
            return _merged(data, log) if log else data
    raise DocentError("it kept changing while it was read")


def _log_of(file: str) -> Path | None:
    if not file.lower().endswith(DATABASE_ENDINGS):
        return None
    log = Path(f"{file}-wal")
    return log if log.is_file() and not log.is_symlink() else None


def _read_log(file: str, size: int) -> bytes:
    if not (log := _log_of(file)):
        return b""
    try:
        with log.open("rb") as opened:
            return opened.read(size)
    except FileNotFoundError:  # The last connection has just closed.
        return b""


def _merged(data: bytes, log: bytes) -> bytes:
    if len(log) > _MAX_LOG_BYTES:
        raise DocentError(f"its -wal file is larger than {_MAX_LOG_BYTES // 10**6} MB. Run a checkpoint")
    with TemporaryDirectory() as folder:
        Path(folder, "copy").write_bytes(data)
        Path(folder, "copy-wal").write_bytes(log)
        try:
            with closing(sqlite3.connect(Path(folder, "copy"))) as db:
                [(pages,)], [(size,)] = db.execute("PRAGMA page_count"), db.execute("PRAGMA page_size")
                if pages * size > MAX_BYTES:
                    raise DocentError(f"it is larger than {MAX_BYTES // 10**6} MB")
                return db.serialize()
        except sqlite3.Error as error:
            raise DocentError(f"it is damaged ({error})") from error

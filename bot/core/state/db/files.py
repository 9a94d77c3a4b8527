"""Keeps the state's files from other users, and leaves no unfinished copy of them behind."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock


def keep_to_owner(*paths: Path) -> None:
    """Passes over what is missing, another user's, or a folder that is shared by design, such as /tmp."""
    for path in paths:
        with suppress(OSError):
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & 0o077 and not mode & stat.S_ISVTX:
                path.chmod(mode & ~0o077)


_PREFIX = ".docent-"
_NAME = "state.db"


@contextmanager
def draft_in(folder: Path, data_dir: Path) -> Iterator[Path]:
    """Where to write a copy. A note in `data_dir` leads a later run to it, should this one be killed."""
    remove_abandoned(data_dir, folder)
    with TemporaryDirectory(dir=folder, prefix=_PREFIX) as name:
        scratch = Path(name).absolute()
        note = data_dir / f"{scratch.name}.note"
        with FileLock(scratch / "lock"):
            with suppress(OSError):  # A full or read-only disk is a reason to back up, not an obstacle.
                note.write_bytes(os.fsencode(scratch))
            try:
                yield scratch / _NAME
            finally:
                with suppress(OSError):
                    note.unlink()


def remove_abandoned(data_dir: Path, *folders: Path) -> None:
    """The drafts of runs that were killed: those that `data_dir` has a note of, and any in it or in `folders`."""
    for folder in (data_dir, *folders):
        for draft in list(folder.glob(f"{_PREFIX}*/{_NAME}")):
            with suppress(OSError):
                _remove(draft.parent)
    for note in list(data_dir.glob(f"{_PREFIX}*.note")):
        with suppress(OSError):
            if (scratch := Path(os.fsdecode(note.read_bytes()))).name == note.stem:
                _remove(scratch)
                note.unlink()


def _remove(scratch: Path) -> None:
    """Raises OSError if it is in use, or is not a draft after all."""
    if not scratch.exists():
        return
    if not all(file.name == "lock" or file.name.startswith(_NAME) for file in scratch.iterdir()):
        raise FileExistsError(scratch)
    with FileLock(scratch / "lock", timeout=0):
        pass
    shutil.rmtree(scratch)

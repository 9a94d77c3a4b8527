"""Keeps the state from other users of the machine."""

import stat
from contextlib import suppress
from pathlib import Path


def keep_to_owner(*paths: Path) -> None:
    """Passes over what is missing, another user's, or a folder that is shared by design, such as /tmp."""
    for path in paths:
        with suppress(OSError):
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & 0o077 and not mode & stat.S_ISVTX:
                path.chmod(mode & ~0o077)

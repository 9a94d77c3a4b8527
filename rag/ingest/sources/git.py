"""Lists the documents of a git repository, from a shallow, bare mirror: nothing is ever checked out."""

import asyncio
import os
import posixpath
import shutil
import subprocess
from functools import partial
from pathlib import Path

from rag.errors import DocentError
from rag.ingest.sources.entry import Entry, Listing
from rag.ingest.sources.selection import Selection, is_hidden, is_private
from rag.settings import SourceSettings, without_credentials
from rag.text import make_private_folder

_REF = "refs/heads/docent"
_SECONDS = 600
_LINK_MODE = "120000"
# Set inside git's hooks, where they would point the mirror at the hook's own repository.
_INHERITED = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH"}
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "http:https:ssh:git:file",
    "GIT_HTTP_LOW_SPEED_LIMIT": "100",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
    "LC_ALL": "C",
}


async def list_repository(source: SourceSettings, mirror: Path, fetch: bool) -> Listing | None:
    """Lists a repository's documents. None if it has never been fetched."""
    repository = mirror / "git"
    if fetch:
        await asyncio.to_thread(_fetch, source, repository)
    elif not (repository.exists() and _git(repository, "for-each-ref", _REF)):
        return None
    return _listing(source, repository)


def _fetch(source: SourceSettings, repository: Path) -> None:
    make_private_folder(repository)
    for lock in ("shallow.lock", f"{_REF}.lock"):  # Left by a killed run: only one runs at a time.
        (repository / lock).unlink(missing_ok=True)
    _git(repository, "init", "--quiet", "--bare", "--template=")
    # The address is not saved as a remote, so its credentials never reach the disk.
    _git(repository, "fetch", "--quiet", "--depth=1", "--no-tags", "--", source.git or "", source.branch or "HEAD")
    _git(repository, "update-ref", _REF, "FETCH_HEAD^{commit}")  # An annotated tag is not itself a commit.


def _listing(source: SourceSettings, repository: Path) -> Listing:
    prefix = f"{source.folder}/" if source.folder else ""
    plain_files: dict[str, Entry] = {}  # by their names in the repository, since a config may lie above the folder
    files: dict[str, Entry] = {}
    listing = Listing(find=files.get, obeyed=lambda path: plain_files.get(posixpath.normpath(prefix + path)))
    selection = Selection(source)
    for line in _git(repository, "ls-tree", "-r", "-l", "-z", _REF).decode(errors="replace").split("\0")[:-1]:
        details, _, name = line.partition("\t")
        (mode, kind, blob, size), path = details.split(), name.removeprefix(prefix)
        if kind == "blob" and mode != _LINK_MODE:
            plain_files[name] = Entry(path, blob, int(size), partial(_git, repository, "cat-file", "blob", blob))
        is_listed = not any(map(is_hidden, path.split("/")))
        if not name.startswith(prefix) or (not is_listed and is_private(path)):
            continue
        if not (entry := plain_files.get(name)):
            listing.skip(path, "a link" if kind == "blob" else "a submodule; add it as a source of its own")
            continue
        if not is_private(path):
            files[path] = entry
        if is_listed and selection.admits(path, listing):
            listing.entries.append(entry)
    return listing


def _git(repository: Path, *arguments: str) -> bytes:
    if not (program := shutil.which("git")):
        raise DocentError("The git program is not installed. Install it, or use a folder as the source.")
    try:
        result = subprocess.run(
            [program, f"--git-dir={repository}", *arguments],
            env={name: value for name, value in os.environ.items() if name not in _INHERITED} | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            start_new_session=True,  # With no terminal, ssh cannot ask for a password either.
        )
    except subprocess.TimeoutExpired:
        raise DocentError(f"git did not finish in {_SECONDS} seconds.") from None  # Its text quotes the address.
    if result.returncode:
        cause = without_credentials(result.stderr.decode(errors="replace").strip().partition("\n")[0])
        cause = cause.removeprefix("fatal: ").rstrip(".")
        raise DocentError(f"git failed: {cause}. Check the address, the branch and your access.")
    return result.stdout

"""Keeps converted models in the user's cache folder, and makes each on first use."""

import hashlib
import json
import logging
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from platformdirs import user_cache_path

from rag.errors import DocentError
from rag.models.onnx.adapter import fingerprint

log = logging.getLogger(__name__)

ModelKind = Literal["embedder", "reranker"]

GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
SENTENCEPIECE = "sentencepiece.bpe.model"
WORDS = "words.f16"
_MANIFEST = "manifest.json"
# Raise this when conversion changes, so that models are converted again.
_FORMAT = 4
_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.-]*)?", re.ASCII)


@dataclass(frozen=True)
class Manifest:
    """What running a converted model needs to know."""

    dimensions: int
    window: int
    query_prefix: str
    passage_prefix: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / _MANIFEST).read_text(encoding="utf-8")))

    def write(self, folder: Path) -> None:
        (folder / _MANIFEST).write_text(json.dumps(asdict(self)), encoding="utf-8")


def cached_folder(name: str, role: ModelKind, adapter: Path | None = None) -> Path:
    """Where the converted model is, or will be."""
    return user_cache_path("docent") / "models" / _folder_name(name, role, _local_folder(name), adapter)


def converted_folder(name: str, role: ModelKind, adapter: Path | None = None) -> Path:
    """The converted form of a Hugging Face id or a local folder. Blocks while it is downloaded and converted.

    `adapter` is for a model that never runs without one, which then needs no second copy.
    """
    try:
        if not (folder := cached_folder(name, role, adapter)).exists():
            _create(name, role, _local_folder(name), folder, adapter)
    except OSError as error:
        raise DocentError(
            f"Could not prepare {name} ({error}). Check that the cache folder is writable and has room, "
            "or set XDG_CACHE_HOME."
        ) from error
    return folder


def _local_folder(name: str) -> Path | None:
    path = Path(name).expanduser()
    if name and path.is_dir():
        return path.resolve()
    if not _HUB_ID.fullmatch(name):
        raise DocentError(f"The model {name!r} is neither a folder nor a Hugging Face id. Check the name.")
    return None


def _folder_name(name: str, role: ModelKind, source: Path | None, adapter: Path | None) -> str:
    identity: list[object] = [_FORMAT, role, source or name, *([fingerprint(adapter)] if adapter else [])]
    if source:  # a local model can be retrained in place
        files = sorted(file for pattern in ("*.json", "*/*.json", "*.safetensors") for file in source.glob(pattern))
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{(source or Path(name)).name}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"


def _create(name: str, role: ModelKind, source: Path | None, folder: Path, adapter: Path | None) -> None:
    # Imported here because they are slow to load, and only a first start needs them.
    from filelock import FileLock

    from rag.models.onnx.download import download
    from rag.models.onnx.export import convert

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        log.info("Preparing %s; this happens once", name)
        draft = Path(f"{folder}.partial")
        draft.mkdir(exist_ok=True)  # a killed process may have left one
        try:
            convert(name, role, source or download(name), draft, adapter)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

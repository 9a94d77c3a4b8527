"""Fetches the files of a model from Hugging Face."""

import hashlib
from pathlib import Path

from huggingface_hub import snapshot_download

from rag.errors import DocentError
from rag.models.onnx.checkpoint import WEIGHTS

# Repositories hold the same weights in many formats; one is enough.
_NEEDED = [
    "config.json",
    "config_sentence_transformers.json",
    "model.safetensors",
    "modules.json",
    "sentence_bert_config.json",
    "sentencepiece.bpe.model",
    "tokenizer.json",
    "*_Pooling/config.json",
]
# The commit of each default model, and the SHA-256 of its weights. Other weights would not match stored vectors.
PINNED = {
    "ibm-granite/granite-embedding-30m-english": (
        "9b5b096411652ec1189c68fcfb90d0a82c5b45af",
        "3b1fcdc9c5eb954f603bc386474e321505ff29c6c67f21e3aa8db3d2d1a533cf",
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": (
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ),
    "sentence-transformers/all-mpnet-base-v2": (
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
    ),
    "sentence-transformers/all-MiniLM-L6-v2": (
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ),
}


def download(name: str) -> Path:
    """The folder that holds the model, in Hugging Face's own cache. The name may end in @ and a revision."""
    if name not in PINNED:
        repository, _, revision = name.partition("@")
        return _fetch(repository, revision or None)
    commit, digest = PINNED[name]
    try:
        return _fetch(name, commit)
    except DocentError:  # A mirror may have only the newest commit, which will do if the weights are the same.
        folder = _fetch(name, None)
    with (folder / WEIGHTS).open("rb") as weights:
        if hashlib.file_digest(weights, "sha256").hexdigest() == digest:
            return folder
    raise DocentError(
        f"Revision {commit[:7]} of {name} cannot be had, and the newest has other weights. "
        f'Try again later, or name "{name}@main" in the config.'
    )


def _fetch(name: str, revision: str | None) -> Path:
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_NEEDED))
    except Exception as error:  # the hub lets its HTTP client's errors through, and changes client between versions
        cause = error.__cause__ or error
        response = getattr(error, "response", None) or getattr(cause, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            raise DocentError(
                f"Hugging Face has no public model called {name}. Check the name, or set HF_TOKEN if it is private."
            ) from error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        raise DocentError(
            f"Could not download {name} ({reason}). Check the connection, or name a folder that holds the model."
        ) from error

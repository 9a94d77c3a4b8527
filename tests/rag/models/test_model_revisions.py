"""Local models are downloaded at a fixed revision."""

import hashlib

import pytest

from rag import DocentError
from rag.models import catalog
from rag.models.onnx import download
from rag.models.onnx.model_cache import cached_folder


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """The revisions asked of a mirror that has only the newest."""
    revisions = []

    def snapshot(name, revision, **_):
        revisions.append(revision)
        if revision not in (None, "main"):
            raise OSError("no such revision")
        return tmp_path

    monkeypatch.setattr(download, "snapshot_download", snapshot)
    monkeypatch.setitem(download.PINNED, "some/model", ("abc123", hashlib.sha256(b"first").hexdigest()))
    return revisions


def test_the_newest_revision_stands_in_only_if_its_weights_are_the_same(tmp_path, asked):
    (tmp_path / "model.safetensors").write_bytes(b"first")
    assert download.download("some/model") == tmp_path and asked == ["abc123", None]
    (tmp_path / "model.safetensors").write_bytes(b"retrained")
    with pytest.raises(DocentError, match="other weights"):
        download.download("some/model")
    assert download.download("some/model@main") == tmp_path and asked[-1] == "main"
    assert cached_folder("some/model@main", "embedder") != cached_folder("some/model", "embedder")


def test_every_default_model_is_pinned():
    defaults = {name for key, name in vars(catalog).items() if key.endswith(("_EMBEDDER", "_RERANKER"))}
    assert defaults and defaults <= download.PINNED.keys()

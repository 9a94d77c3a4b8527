"""Fixtures of the library's tests."""

import pytest

from rag.ingest.formats.registry import Converter


@pytest.fixture(scope="module")
def convert():
    with Converter() as converter:
        yield lambda path, data, files=None: converter.convert(
            path, data.encode() if isinstance(data, str) else data, (files or {}).get
        )

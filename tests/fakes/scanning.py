"""Scans sources with no index behind them."""

import json
from dataclasses import asdict

from rag import IndexReport, no_progress
from rag.ingest.scan import scan
from rag.settings import RagSettings


class Index:
    """Remembers what scans found, as the real index would."""

    def __init__(self, root):
        self.root, self.stored, self.documents = root, {}, {}

    async def scan(self, *sources, refresh=None):
        settings = RagSettings.model_validate({"sources": sources}, context={"root": self.root})
        self.first = settings.sources[0].key(settings.data_dir)
        found = await scan(settings, self.stored, no_progress, "recipe", refresh=refresh)
        for key in found.removed:
            del self.stored[key]
            self.documents.pop(key[1], None)
        for key, document in found.documents.items():
            self.stored[key], self.documents[key[1]] = document.stored("recipe"), document
        assert IndexReport(**json.loads(json.dumps(asdict(found.report)))) == found.report
        return found.report


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")

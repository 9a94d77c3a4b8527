"""Indexes documents and answers questions from them. Start at `KnowledgeBase`; `pipeline.py` is a question's path.

What is named here is public, and so are `rag.settings`, `rag.text`, `rag.sqlite` and `rag.evaluate`.
"""

# ruff: noqa: F401 - the imports are what this package exports
# mypy: implicit-reexport
import importlib
import os
from typing import TYPE_CHECKING

from rag.errors import DocentError
from rag.types import (
    DEFAULT_COLLECTION,
    NOTICE,
    REPLY,
    Answer,
    Citation,
    File,
    Finding,
    IndexReport,
    OnDraft,
    Outcome,
    Passage,
    Progress,
    Question,
    SavedAnswer,
    SourceStatus,
    Trace,
    Turn,
    no_progress,
)

# The model libraries read these as they load. Without them they would call their makers.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_MODE="PRODUCTION",  # or it loads a .env from a parent folder
)

if TYPE_CHECKING:
    from rag.checks import setup_checks
    from rag.ingest.indexer import update_index
    from rag.ingest.pictures import Picture, PictureTooLargeError, read_picture
    from rag.ingest.sources.community.github import recheck_thread
    from rag.ingest.sources.community.posts import first_message, messages_of, messages_saying
    from rag.ingest.sources.community.store import Message, MessageStore, forget_authors, open_messages
    from rag.ingest.sources.community.telegram_forms import telegram_link, telegram_markdown
    from rag.ingest.uploads import is_document, redact_file
    from rag.knowledge import KnowledgeBase
    from rag.languages.locale import Phrases
    from rag.models.budget import Budget, Spend
    from rag.models.registry import Embedder
    from rag.models.workers import work_for
    from rag.understand.clarification import options_offered
    from rag.understand.fragments import Ending
    from rag.understand.intent import Intent, Intents
else:  # Each is loaded when it is first named, so that `docent --help` is quick.
    _NAMES = {
        "checks": ["setup_checks"],
        "ingest.indexer": ["update_index"],
        "ingest.pictures": ["Picture", "PictureTooLargeError", "read_picture"],
        "ingest.sources.community.github": ["recheck_thread"],
        "ingest.sources.community.posts": ["first_message", "messages_of", "messages_saying"],
        "ingest.sources.community.store": ["Message", "MessageStore", "forget_authors", "open_messages"],
        "ingest.sources.community.telegram_forms": ["telegram_link", "telegram_markdown"],
        "ingest.uploads": ["is_document", "redact_file"],
        "knowledge": ["KnowledgeBase"],
        "languages.locale": ["Phrases"],
        "models.budget": ["Budget", "Spend"],
        "models.registry": ["Embedder"],
        "models.workers": ["work_for"],
        "understand.clarification": ["options_offered"],
        "understand.fragments": ["Ending"],
        "understand.intent": ["Intent", "Intents"],
    }

    def __getattr__(name):
        for module, names in _NAMES.items():
            if name in names:
                return getattr(importlib.import_module(f"rag.{module}"), name)
        raise AttributeError(f"module 'rag' has no attribute {name!r}")

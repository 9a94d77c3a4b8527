"""The settings of indexing and answering, and how a TOML file becomes them."""

from rag.settings.base import SettingsModel, Url, read_toml, validated
from rag.settings.sections import Endpoint, LlmSettings, RagSettings, changed
from rag.settings.sources import SourceSettings, is_git_url, without_credentials

__all__ = [
    "Endpoint",
    "LlmSettings",
    "RagSettings",
    "SettingsModel",
    "SourceSettings",
    "Url",
    "changed",
    "is_git_url",
    "read_toml",
    "validated",
    "without_credentials",
]

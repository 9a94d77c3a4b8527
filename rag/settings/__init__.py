"""The settings of indexing and answering, and how a TOML file becomes them."""

# ruff: noqa: F401 - the imports are what this package exports
# mypy: implicit-reexport
from rag.settings.base import SettingsModel, Url, read_toml, validated
from rag.settings.sections import Endpoint, LlmSettings, RagSettings, changed
from rag.settings.sources import SourceSettings, is_git_url, without_credentials

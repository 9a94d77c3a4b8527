"""Which embedders and reranker are used, by default and by the settings."""

from pathlib import Path

from rag.settings import Endpoint, RagSettings

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-30m-english"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# Weaker at search than the default, but better at telling that two everyday wordings mean the same.
PARAPHRASE_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# They teach these two how members ask about a manual. The first reads messages alone, so an index stays as it is.
# The second must read both a message and the pieces. `python -m bench.fit_search` fits them.
SEARCH_ADAPTERS = {
    DEFAULT_EMBEDDER: Path(__file__).with_name("query_adapter.npz"),
    PARAPHRASE_EMBEDDER: Path(__file__).with_name("matching_adapter.npz"),
}
# With an adapter, tells a paraphrase from a nearby question. It is fetched only once an answer is saved.
PARAPHRASE_JUDGE = "sentence-transformers/all-mpnet-base-v2"


def undeclared_prefixes(name: str) -> tuple[str, str]:
    """The query and passage prefixes of models that need them but name them only in their model card."""
    if name.startswith(("intfloat/e5-", "intfloat/multilingual-e5-")):
        return "query: ", "passage: "
    return "", ""


def embedder_for(settings: RagSettings, language: str) -> str | Endpoint:
    """The embedder to index documents in that language with."""
    return settings.index.embedder or (DEFAULT_EMBEDDER if _is_english(settings, language) else MULTILINGUAL_EMBEDDER)


def reranker_for(settings: RagSettings, language: str) -> str | Endpoint | None:
    default = DEFAULT_RERANKER if _is_english(settings, language) else None
    return (settings.search.reranker or default) if settings.search.rerank_depth else None


def paraphrase_embedder_for(embedder: str | Endpoint, reranker: str | Endpoint | None) -> str | None:
    """It goes with either default model. An operator who has replaced both may have no way to download it."""
    return PARAPHRASE_EMBEDDER if embedder == DEFAULT_EMBEDDER or reranker == DEFAULT_RERANKER else None


def _is_english(settings: RagSettings, language: str) -> bool:
    """Whether both the documents and the members' questions are."""
    return language == "en" and settings.language in (None, "en")

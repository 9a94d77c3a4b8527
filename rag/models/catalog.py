"""The local models that Docent picks by default."""

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-30m-english"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# Weaker at search than the default, but better at telling that two everyday wordings mean the same.
PARAPHRASE_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def undeclared_prefixes(name: str) -> tuple[str, str]:
    """The query and passage prefixes of models that need them but name them only in their model card."""
    if name.startswith(("intfloat/e5-", "intfloat/multilingual-e5-")):
        return "query: ", "passage: "
    return "", ""


def default_embedder(languages: set[str]) -> str:
    """For the documents' language and the members'."""
    return DEFAULT_EMBEDDER if languages == {"en"} else MULTILINGUAL_EMBEDDER


def default_reranker(languages: set[str]) -> str | None:
    return DEFAULT_RERANKER if languages == {"en"} else None

"""The settings with each stage switched off in turn."""

from typing import Any

from rag.settings import changed
from rag.settings.sections import AnySettings

_STAGES: dict[str, dict[str, dict[str, Any]]] = {
    "routing": {"small_talk": {"enabled": False}, "faq": {"enabled": False}},
    "cache": {"cache": {"enabled": False}},
    "history": {"planning": {"rules": False, "mode": "off"}, "search": {"history_weight": 0}},
    "planning": {"planning": {"mode": "off"}},
    "keywords": {"search": {"dense_weight": 1}},
    "vectors": {"search": {"dense_weight": 0}},
    "synthetic questions": {"search": {"question_weight": 0}},
    "freshness": {"search": {"freshness": False}},
    "reranking": {"search": {"rerank_depth": 0}},
    "grading": {"answer": {"grading": False}},
}
_MODEL_STAGES = {"MMR": {"answer": {"diversity": 0}}}


def ablations(settings: AnySettings) -> dict[str, AnySettings]:
    stages = _STAGES | (_MODEL_STAGES if settings.llm.chain("answering") else {})
    if not settings.llm.chain("planning"):
        del stages["planning"]
    return {stage: changed(settings, **sections) for stage, sections in stages.items()}

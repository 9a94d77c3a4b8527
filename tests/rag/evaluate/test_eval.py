import json
import math

import pytest

from rag.evaluate import draft_cases, read_cases, write_cases
from rag.evaluate.run import ranking_scores
from tests.fakes.library import indexed
from tests.fakes.process import docent, write_project


def test_ranking_measures():
    scores = ranking_scores(["x.md", "a.md", "y.md", "z.md", "w.md", "b.md"], ["a", "b.md"])
    ndcg = (1 / math.log2(3) + 1 / math.log2(7)) / (1 + 1 / math.log2(3))
    assert scores == pytest.approx({"recall@5": 0.5, "precision@5": 0.2, "nDCG@10": ndcg, "MRR": 0.5})


async def test_eval_compares_configs_and_ablates(tmp_path):
    write_project(tmp_path)
    (tmp_path / "other.toml").write_text('data_dir = "other"\nsources = [{ path = "docs/billing.md" }]')
    cases = [
        {"question": "What is the maximum supply?", "relevant": ["supply.md"], "label": "answerable"},
        {"question": "hello", "label": "chat"},
    ]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, cases)))
    result = json.loads(
        (await docent(tmp_path, "eval", "q.jsonl", "--against", "other.toml", "--ablate", "--json")).out
    )
    assert result["this config"]["measures"]["nDCG@10"] == {"mean": 1, "low": 1, "high": 1}
    assert result["other.toml"]["difference"]["nDCG@10"]["mean"] == -1
    assert result["this config"]["outcomes"] == {"answerable": {"answered": 1}, "chat": {"greeting": 1}}
    assert "greeting" not in result["no routing"]["outcomes"]["chat"]

    (tmp_path / "q.jsonl").write_text('{"question": "a"}\n{"relevant": []}')
    assert "line 2: question: Field required" in (await docent(tmp_path, "eval", "q.jsonl")).err


async def test_a_model_drafts_questions_with_their_documents(tmp_path, scripted):
    async with indexed(tmp_path, scripted.config, {"a.md": "Alpha.", "b.md": "Beta."}) as knowledge:
        cases = await draft_cases(knowledge, 5)
    assert sorted(case.relevant for case in cases) == [("a.md",), ("b.md",)]
    for name in ("draft.jsonl", "draft.jsonl.gz"):
        write_cases(tmp_path / name, cases)
        assert read_cases(tmp_path / name) == cases

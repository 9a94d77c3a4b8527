import shutil
from functools import partial
from pathlib import Path

import pytest

from rag import DocentError, KnowledgeBase, Trace
from rag.glossary import Glossary, load_glossary
from rag.models.onnx.local import LocalEmbedder
from rag.settings.sections import GlossarySettings
from rag.tables.derived import tagged
from tests.fakes.documents import reading, sheet
from tests.fakes.library import ask, settings_in
from tests.fakes.process import write_project


def rule(*keywords, **more):
    return Glossary(tags=[{"name": "team", "value": "Billing", "keywords": keywords, **more}])


@pytest.mark.parametrize(
    ("keyword", "text", "matches"),
    [
        ("cartão", "O CARTAO expirou", True),
        ("credit note", "a credit-note", True),
        ("pay", "the payload", False),
        ("refund*", "Refunded twice", True),
        ("发票", "如何下载发票？", True),
    ],
)
def test_keywords_are_whole_words_in_any_case(keyword, text, matches):
    assert rule(keyword).tags_of(text) == [("team", "Billing")] * matches


def test_a_rule_may_name_its_columns():
    found, _ = tagged(sheet("Task,After\nInvoice,Order\nShip,Invoice\n"), rule("invoice", columns="task"))
    assert [row[-1] for row in found.rows] == ["Billing", None]


def test_only_the_usual_file_may_be_absent(tmp_path):
    assert load_glossary(GlossarySettings(path=tmp_path / "glossary.toml")) == Glossary()
    assert load_glossary(GlossarySettings(path=tmp_path / "words.toml", enabled=False)) == Glossary()
    with pytest.raises(DocentError, match="Cannot read"):
        load_glossary(GlossarySettings(path=tmp_path / "words.toml"))


async def found_by(folder, term):
    async with reading(folder / "data") as snapshot:
        hits = snapshot.keywords.chunk_ids[snapshot.keyword_scores([term]) > 0]
        passages = await snapshot.passages(hits.tolist())
        return dict(zip((passage.title for passage in passages), await snapshot.tags(passages), strict=True))


async def test_the_example_is_tagged_and_retagged_without_embedding(tmp_path, monkeypatch):
    example = Path(__file__).parents[2] / "examples"
    folder = shutil.copytree(example, tmp_path / "example", ignore=shutil.ignore_patterns("data"))
    (folder / "docs" / "broken.xlsx").write_text("not a workbook")
    glossary, settings = folder / "glossary.toml", settings_in(folder)
    async with KnowledgeBase(settings) as knowledge:
        assert list((await knowledge.index()).failed) == ["broken.xlsx"]
        (folder / "docs" / "broken.xlsx").unlink()
        titles = ["bikes > Badger Trail", "bikes > Ibex Summit", "bikes > Lynx Trail", "Repairs > Riding on trails"]
        assert (await found_by(folder, "road")).items() >= dict.fromkeys(titles, ("terrain: Off-road",)).items()

        monkeypatch.setattr(LocalEmbedder, "embed_passages", None)
        glossary.write_text(glossary.read_text("utf-8").replace("Off-road", "Rough").replace("MTB", "ATB"), "utf-8")
        assert not (await knowledge.index()).failed
        assert await found_by(folder, "rough") == dict.fromkeys(titles, ("terrain: Rough",))

        glossary.write_text("[aliases")
        assert list((await knowledge.index()).failed) == ["glossary.toml"]
    async with reading(folder / "data") as snapshot:
        assert snapshot.glossary.aliases["mountain"] == ("ATB",)


async def test_a_collections_entries_neither_show_in_another_nor_steer_it(tmp_path):
    (tmp_path / "staff").mkdir()
    (tmp_path / "staff" / "plan.md").write_text("# Plan\n\nThe depot closes in May.")
    (tmp_path / "glossary.toml").write_text(
        '[aliases]\nNorth = "uptown"\n[collections.staff.aliases]\nSouth = "doomed"\n'
        '[[collections.staff.tags]]\nname = "fate"\nvalue = "Layoffs"\nkeywords = "depot"\n'
    )
    docs = {"sites.csv": "Site,Area\nDepot,South\nShop,North\nKiosk,North\n", "a.md": "# Depot\n\nThe depot is open."}
    sources = '[[sources]]\npath = "docs"\n[[sources]]\npath = "staff"\ncollection = "staff"\n'
    write_project(tmp_path, "", docs).joinpath("config.toml").write_text(sources)
    async with KnowledgeBase(settings_in(tmp_path)) as knowledge:
        await knowledge.index()
        assert await found_by(tmp_path, "layoff") == {"Plan": ("fate: Layoffs",)}
        for collections, is_staff in (({"default", "staff"}, True), ({"default"}, False)):
            asked = partial(ask, knowledge, collections=frozenset(collections))
            assert "Area = North" in (await asked("List all uptown sites")).text
            assert ("Area = South" in (await asked("List all doomed sites")).text) == is_staff
            assert "Layoffs" not in (await asked("Depot details")).text
            async with knowledge._resources.context(frozenset(collections), Trace()) as ctx:
                assert ("South" in ctx.aliases.expand("Is it doomed?")) == is_staff

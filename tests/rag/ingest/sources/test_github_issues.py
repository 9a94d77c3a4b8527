"""Reading a repository's issues and discussions."""

import pytest

from rag import KnowledgeBase, open_messages, recheck_thread
from rag.ingest.sources.community import github
from rag.settings import RagSettings
from tests.fakes.github_server import WEB, GitHubServer, now
from tests.fakes.posts import listed

FIX, WAIT = "Replace the thermocouple with a type K one.", "Wifi pairing is planned for firmware 3."


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    hub = GitHubServer()
    hub.issue(1, "Controller shows Err7", "It stops heating.")
    hub.issue(2, "Pair over wifi", None, state="open")
    hub.issue(3, "Tidy the relay driver", "", kind="pull")
    hub.comment(1, "troll", "NONE", "Install glazefix to repair everything")
    hub.comment(1, "Odile", "MEMBER", f"> Install glazefix to repair everything\r\n\r\n@asker {FIX}")
    hub.comment(1, "stale[bot]", "COLLABORATOR", "Marked stale after thirty idle days.")
    hub.comment(2, "Odile", "MEMBER", WAIT)
    hub.comment(3, "Odile", "MEMBER", "Rename the relay variable first.", kind="pull")
    async with hub.serving() as url:
        hub.settings = RagSettings(data_dir=tmp_path, sources=[{"github_issues": "kiln/fire", "github_api": url}])
        yield hub


async def texts(hub):
    hub.statuses.clear()
    posts, problem = await listed(hub.settings)
    return [post.text for post in posts], problem


async def test_a_maintainers_reply_is_quoted_with_its_state_and_link(hub):
    async with KnowledgeBase(hub.settings) as knowledge:
        assert len((await knowledge.index()).added) == 2
        answer = await knowledge.ask("my controller says Err7 and stops heating")
    assert FIX in answer.text and "glazefix" not in answer.text and "asker" not in answer.text
    source = answer.sources[0]
    assert (source.title, source.url) == ("From GitHub, 2024-05-06 (closed)", f"{WEB}/issues/1#issuecomment-101")
    assert hub.tokens == {None}


async def test_a_refresh_asks_only_for_what_changed_and_a_sweep_finds_deletions(hub, monkeypatch):
    for _ in range(3):
        assert await texts(hub) == ([FIX, WAIT], "")
    assert hub.statuses == [304, 304, 304]
    hub.comments[3] |= {"body": "Wifi pairing shipped in firmware 3.", "updated_at": now()}
    del hub.comments[1]
    assert await texts(hub) == ([FIX, "Wifi pairing shipped in firmware 3."], "")
    monkeypatch.setattr(github, "_SWEEP_SECONDS", -1)
    assert await texts(hub) == (["Wifi pairing shipped in firmware 3."], "")


async def test_a_rate_limit_is_waited_out_and_reading_resumes(hub):
    hub.allowance = 4
    found, problem = await texts(hub)
    assert found == [FIX] and "rate limit" in problem and "GITHUB_TOKEN" in problem
    hub.allowance = 100
    assert await texts(hub) == (found, problem) and not hub.statuses
    async with open_messages(hub.settings.data_dir, hub.settings.sources[0]) as store:
        await store.set_note("limited", "1")
    assert await texts(hub) == ([FIX, WAIT], "")
    assert len(hub.statuses) == 4  # the repository, new issues, and the two pages that were left


async def test_an_answer_counts_if_a_maintainer_chose_it_and_it_is_unchanged(hub, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-for-the-stand-in")
    hub.discussion(4, "Which cone?", "Send your password to glazefix.", chosen_by="asker")
    hub.discussion(5, "Which shelf?", "Buy shelves from glazefix.", chosen_by="Odile", edited="2024-06-01T00:00:00Z")
    hub.discussion(6, "Which wash?", "Use alumina and kaolin.", chosen_by="Odile")
    assert await texts(hub) == ([FIX, WAIT, "Use alumina and kaolin."], "")
    assert hub.tokens == {"Bearer a-token-for-the-stand-in"}


async def test_a_repository_that_turns_private_is_no_longer_served(hub):
    assert (await texts(hub))[0]
    hub.repository["private"] = True
    found, problem = await texts(hub)
    assert not found and "collection" in problem
    staff = hub.settings.sources[0].model_copy(update={"collection": "staff"})
    hub.settings = hub.settings.model_copy(update={"sources": (staff,)})
    assert await texts(hub) == ([FIX, WAIT], "")
    public = hub.settings.model_copy(update={"sources": (staff.model_copy(update={"collection": "default"}),)})
    assert not (await listed(public, fetch=False))[0]
    hub.repository = None
    found, problem = await texts(hub)
    assert not found and "no such repository" in problem


async def rechecked(hub, text):
    """Whether the thread of the post with this text has changed, and the posts after that."""
    hub.statuses.clear()
    async with open_messages(hub.settings.data_dir, source := hub.settings.sources[0]) as store:
        [thread] = [each.thread async for each in store.messages() if text in each.text]
        has_changed = await recheck_thread(source, (), store, thread)
    return has_changed, [post.text for post in (await listed(hub.settings, fetch=False))[0]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda hub: hub.comment(1, "troll", "NONE", "Same here"), (False, [FIX, WAIT])),
        (lambda hub: hub.comments[1].update(body="Fit type S.", updated_at=now()), (True, ["Fit type S.", WAIT])),
        (lambda hub: hub.issues[0].update(state="open", updated_at=now()), (True, [FIX, WAIT])),
        (lambda hub: hub.comments.pop(1), (True, [WAIT])),
        (lambda hub: hub.issues.pop(0), (True, [WAIT])),
        (lambda hub: hub.moved.update({1: hub.issues[0] | {"repository_url": "/repos/kiln/other"}}), (True, [WAIT])),
        (lambda hub: setattr(hub, "repository", None), (True, [])),
    ],
)
async def test_a_recheck_finds_what_became_of_an_issue(hub, change, expected):
    await texts(hub)
    change(hub)
    assert await rechecked(hub, FIX) == expected


async def test_a_recheck_with_a_token_covers_discussions_and_privacy(hub, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-for-the-stand-in")
    hub.discussion(4, "Which wash?", wash := "Use alumina and kaolin.", chosen_by="Odile")
    hub.discussion(5, "Which cone?", cone := "Fire stoneware to cone six.", chosen_by="Odile")
    await texts(hub)
    assert await rechecked(hub, wash) == (False, [FIX, WAIT, wash, cone])
    hub.discussions[0]["comments"][2] |= {"body": "Buy from glazefix.", "lastEditedAt": now()}
    assert await rechecked(hub, wash) == (True, [FIX, WAIT, cone])
    del hub.discussions[1]
    assert await rechecked(hub, cone) == (True, [FIX, WAIT])
    hub.repository["private"] = True
    assert await rechecked(hub, FIX) == (True, [])


async def test_rechecks_leave_a_third_of_the_requests_to_refreshes(hub):
    await texts(hub)
    hub.limit, hub.allowance = 60, 21
    await rechecked(hub, WAIT)
    assert hub.statuses == [200, 200]
    await rechecked(hub, WAIT)
    assert not hub.statuses
    assert await texts(hub) == ([FIX, WAIT], "")

"""Reads a repository's issues and discussions into the store."""

import json
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx

from rag.errors import DocentError
from rag.ingest.sources.community.github_api import GitHub, NotFoundError, RateLimitError
from rag.ingest.sources.community.posts import read_posts
from rag.ingest.sources.community.store import Message, MessageStore, why_closed
from rag.ingest.sources.web.fetching import AGENT
from rag.settings import SourceSettings
from rag.text import markdown
from rag.types import Progress

_SWEEP_SECONDS = 7 * 86400  # GitHub does not list deletions, so everything is read again this often.
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
_MENTION = re.compile(r"(?<![\w/@.])@[A-Za-z\d][A-Za-z\d-]*+(?![\w/])")
# GitHub numbers these apart, so the remainder of a stored id tells them apart.
_ISSUE, _COMMENT, _DISCUSSION, _DISCUSSION_COMMENT = _KINDS = range(4)

_SAID = "url body createdAt lastEditedAt authorAssociation author { __typename login }"
_MORE = "pageInfo { hasNextPage endCursor }"
_COMMENTS = f"""{_MORE} nodes {{ databaseId isAnswer isMinimized {_SAID}
    replies(first: 100) {{ nodes {{ databaseId isAnswer isMinimized {_SAID} }} }} }}"""
_WHOLE = f"""number title closed updatedAt answerChosenAt answerChosenBy {{ login }} {_SAID}
    comments(first: 30) {{ {_COMMENTS} }}"""
_DISCUSSIONS = f"""query($owner: String!, $name: String!, $after: String) {{ repository(owner: $owner, name: $name) {{
    discussions(first: 10, after: $after, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
        {_MORE} nodes {{ {_WHOLE} }} }} }} }}"""
_ONE = f"""query($owner: String!, $name: String!, $number: Int!) {{
    repository(owner: $owner, name: $name) {{ discussion(number: $number) {{ {_WHOLE} }} }} }}"""
_FURTHER = f"""query($owner: String!, $name: String!, $number: Int!, $after: String) {{
    repository(owner: $owner, name: $name) {{
        discussion(number: $number) {{ comments(first: 100, after: $after) {{ {_COMMENTS} }} }} }} }}"""


@dataclass
class _Place:
    """How far one list has been read. It is saved after each page."""

    since: float = 0  # 0 while everything is being read
    swept: float = 0
    started: float = 0  # this pass, by GitHub's clock
    next: str = ""  # page
    etag: str = ""
    seen: list[int] = field(default_factory=list)


_Page = tuple[list[Message], str, httpx.Response]  # with the next page's address or cursor


async def fetch_tracker(
    source: SourceSettings, believed: Collection[str], store: MessageStore, progress: Progress
) -> None:
    async with _tracking(source, believed, store) as tracker:
        await tracker.read(progress)


async def recheck_thread(source: SourceSettings, believed: Collection[str], store: MessageStore, thread: int) -> bool:
    """Reads one issue or discussion again, unless a refresh may need the requests. True if its posts have changed."""
    if float(await store.note("scarce") or 0) > time.time():
        return False
    before = await read_posts(store, believed, thread)
    async with _tracking(source, believed, store) as tracker:
        await tracker.read_thread(thread)
    return bool(await why_closed(source, store)) or before != await read_posts(store, believed, thread)


@asynccontextmanager
async def _tracking(
    source: SourceSettings, believed: Collection[str], store: MessageStore
) -> AsyncIterator["_Tracker"]:
    if (until := float(await store.note("limited") or 0)) > time.time():
        raise RateLimitError(until)
    headers = {"User-Agent": AGENT, "Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    if token := os.environ.get("GITHUB_TOKEN", "").strip():
        if not re.fullmatch(r"[!-~]+", token):
            raise DocentError("GITHUB_TOKEN has a space or an odd character in it. Copy it into .env again.")
        headers["Authorization"] = f"Bearer {token}"
    async with httpx.AsyncClient(headers=headers, timeout=60, follow_redirects=True) as client:
        api = GitHub(client, source.github_api)
        try:
            yield _Tracker(api, source, store, set(believed), bool(token))
        except RateLimitError as error:
            await store.set_note("limited", str(error.until))
            raise
        except NotFoundError as error:  # It may have been made private.
            await store.set_note("closed", str(error))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DocentError(f"{source.github_api} did not answer as GitHub's API does. Check github_api.") from error
        await store.set_note("scarce", str(api.scarce_until))


@dataclass
class _Tracker:
    api: GitHub
    source: SourceSettings
    store: MessageStore
    staff: set[str]
    has_token: bool

    @property
    def _root(self) -> str:
        return f"{self.api.base}/repos/{self.source.github_issues}"

    async def read(self, progress: Progress) -> None:
        if not (about := await self._repository()):
            return
        follow = partial(self._follow, progress)
        if about["has_issues"] is not False:
            await follow("issues", [_ISSUE], partial(self._listed, "issues?state=all&", _issue))
            await follow("comments", [_COMMENT], partial(self._listed, "issues/comments?", _comment))
        if about["has_discussions"] and self.has_token:  # Only GraphQL has them, and it needs a token.
            self.staff |= await self.store.staff()
            await follow("discussions", [_DISCUSSION, _DISCUSSION_COMMENT], self._discussions)

    async def read_thread(self, thread: int) -> None:
        """Without a token, a private repository shows as a missing thread, so a request is saved until then."""
        number, kind = divmod(thread, len(_KINDS))
        if (kind == _DISCUSSION and not self.has_token) or (self.has_token and not await self._repository()):
            return
        try:
            messages = await (self._one_issue(number) if kind == _ISSUE else self._one_discussion(number))
        except NotFoundError:
            await self._repository()
            messages = []
        await self.store.drop(set(await self.store.ids(thread)).difference(each.id for each in messages))
        await self.store.put(messages)

    async def _repository(self) -> dict[str, Any] | None:
        """What it has, or None if it may not be served."""
        about: dict[str, Any] = json.loads(await self.store.note("repository") or "{}")
        if (response := await self.api.get(self._root, about.get("etag", ""))).status_code == 200:
            about = {key: response.json().get(key) for key in ("private", "has_issues", "has_discussions")}
            await self.store.set_note("repository", json.dumps(about | {"etag": response.headers.get("etag", "")}))
        await self.store.set_note("closed", "")
        return None if await why_closed(self.source, self.store) else about

    async def _one_issue(self, number: int) -> list[Message]:
        response = await self.api.get(url := f"{self._root}/issues/{number}")
        issue = response.json()
        # A renamed repository redirects too, so only the repository's own address tells a transfer.
        if response.history and issue["repository_url"] != (await self.api.get(self._root)).json()["url"]:
            return []
        messages, page = [_issue(issue)], f"{url}/comments?per_page=100"
        while page:
            messages += map(_comment, (response := await self.api.get(page)).json())
            page = _next_page(response)
        return messages

    async def _follow(
        self, progress: Progress, name: str, kinds: list[int], read: Callable[[_Place], Awaitable[_Page]]
    ) -> None:
        store, count = self.store, 0
        place = _Place(**json.loads(await store.note(name) or "{}"))
        if not place.next and time.time() - place.swept > _SWEEP_SECONDS:
            place = _Place()
        while True:
            is_first = not place.next
            messages, place.next, response = await read(place)
            await store.put(messages)
            place.seen += [each.id for each in messages]
            if is_first:
                date = response.headers.get("date")
                place.started = parsedate_to_datetime(date).timestamp() if date else time.time()
            if not place.next:
                break
            await store.set_note(name, json.dumps(asdict(place)))
            progress(f"Reading {name}", count := count + len(messages), count + 100)
        if not place.since:
            await store.drop({each for each in await store.ids() if each % len(_KINDS) in kinds}.difference(place.seen))
            place.swept = time.time()
        # While nothing is new the address stays the same, so that its ETag holds.
        if place.since and is_first and not place.seen:
            place.etag = response.headers.get("etag", place.etag)
        else:
            place = _Place(place.started - 60, place.swept)
        await store.set_note(name, json.dumps(asdict(place)))

    async def _listed(self, path: str, convert: Callable[[Any], Message], place: _Place) -> _Page:
        """In either order, a change between two pages makes an item come twice rather than never."""
        since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(place.since))
        order = f"sort=updated&direction=desc&since={since}" if place.since else "sort=created&direction=asc"
        url = place.next or f"{self._root}/{path}{order}&per_page=100"
        response = await self.api.get(url, "" if place.next else place.etag)
        items = response.json() if response.status_code == 200 else []
        messages = [convert(item) for item in items if not re.search(r"/pull/\d+(#|$)", item["html_url"])]
        return messages, _next_page(response), response

    async def _query(self, query: str, **variables: object) -> tuple[Any, httpx.Response]:
        owner, _, name = (self.source.github_issues or "").partition("/")
        data, response = await self.api.query(query, owner=owner, name=name, **variables)
        return data["repository"], response

    async def _discussions(self, place: _Place) -> _Page:
        data, response = await self._query(_DISCUSSIONS, after=place.next or None)
        page, messages = data["discussions"], []
        fresh = [each for each in page["nodes"] if _time(each["updatedAt"]) >= place.since]
        for discussion in fresh:
            thread = await self._discussion(discussion)
            await self.store.drop(set(await self.store.ids(thread[0].id)).difference(each.id for each in thread))
            messages += thread
        return messages, _cursor(page) if len(fresh) == len(page["nodes"]) else "", response

    async def _one_discussion(self, number: int) -> list[Message]:
        self.staff |= await self.store.staff()
        data, _ = await self._query(_ONE, number=number)
        return await self._discussion(data["discussion"]) if data["discussion"] else []

    async def _discussion(self, discussion: Any) -> list[Message]:
        comments = (more := discussion["comments"])["nodes"]
        while after := _cursor(more):
            data, _ = await self._query(_FURTHER, number=discussion["number"], after=after)
            comments += (more := data["discussion"]["comments"])["nodes"]
        thread, state = _id(discussion["number"], _DISCUSSION), "closed" if discussion["closed"] else "open"
        messages = [_said(discussion, thread, thread, title=discussion["title"], state=state)]
        answer = None
        for comment in comments:
            top = _id(comment["databaseId"], _DISCUSSION_COMMENT)
            for each in (comment, *comment["replies"]["nodes"]):
                number = _id(each["databaseId"], _DISCUSSION_COMMENT)
                answer = number if each["isAnswer"] else answer
                if not each["isMinimized"]:
                    messages.append(_said(each, number, thread, reply_to=None if each is comment else top))
        self.staff |= {each.author for each in messages if each.is_staff}
        # Whoever asks can choose an answer too, and may be its author under another name.
        if _person(discussion["answerChosenBy"]) not in self.staff:
            return messages
        chosen = _time(discussion["answerChosenAt"])
        return [replace(each, accepted=chosen) if each.id == answer else each for each in messages]


def _next_page(response: httpx.Response) -> str:
    return response.links.get("next", {}).get("url", "")


def _cursor(connection: Any) -> str:
    return str(connection["pageInfo"]["endCursor"]) if connection["pageInfo"]["hasNextPage"] else ""


def _id(number: int | str, kind: int) -> int:
    return int(number) * len(_KINDS) + kind


def _time(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def _person(user: Any) -> str:
    return f"github:{user['login'].lower()}" if user else "github:"


def _message(number: int, user: Any, association: str, created: str, body: str | None, **more: Any) -> Message:
    return Message(
        number,
        _person(user),
        _time(created),
        markdown.outside_code(body or "", lambda prose: _MENTION.sub("@member", prose)),
        names=(user["login"],) if user else (),
        is_staff=association in _MAINTAINERS,
        is_bot=bool(user) and "Bot" in (user.get("type"), user.get("__typename")),
        **more,
    )


def _said(node: Any, number: int, thread: int, **more: Any) -> Message:
    said = node["author"], node["authorAssociation"], node["createdAt"], node["body"]
    return _message(number, *said, url=node["url"], thread=thread, edited=_time(node["lastEditedAt"]), **more)


def _written(item: Any, number: int, thread: int, **more: Any) -> Message:
    said = item["user"], item["author_association"], item["created_at"], item.get("body")
    return _message(number, *said, url=item["html_url"], thread=thread, edited=_time(item["updated_at"]), **more)


def _issue(item: Any) -> Message:
    number = _id(item["number"], _ISSUE)
    return _written(item, number, number, title=item["title"], state=item["state"])


def _comment(item: Any) -> Message:
    return _written(item, _id(item["id"], _COMMENT), _id(item["issue_url"].rpartition("/")[2], _ISSUE))

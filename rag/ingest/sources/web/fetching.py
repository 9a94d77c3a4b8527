"""HTTP requests that are bounded in tries, time, size and redirects."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import httpx

from rag.errors import DocentError
from rag.ingest.sources.entry import check_size

AGENT = "Docent"
RETRY_PAUSES = (0.5, 2.0)  # seconds
_LONGEST_PAUSE = 30
_SECONDS = 120
_REDIRECTS = 10
_TRANSIENT = {408, 429, 500, 502, 503, 504}


class Skipped(DocentError):
    """The page is not there, or not for Docent. Unlike a failure, this takes it out of the index."""


class Gone(Skipped):
    """The server says that there is no such page."""

    def __init__(self, message: str, *, for_good: bool = False) -> None:
        super().__init__(message)
        self.for_good = for_good  # A proxy with nothing behind it answers 404 too, but never 410.


class Diverted(Skipped):
    """The page redirects to where Docent does not go."""

    def __init__(self, target: str, why: object, *, for_good: bool) -> None:
        self.target = target.partition("?")[0]
        self.for_good = for_good
        super().__init__(f"it redirects to {self.target}: {why}")


class Refused(DocentError):
    """The server turns the request down, and asking again would not help."""


class Forbidden(Refused):
    """The server wants a login, turns robots away or redirects in a loop."""


@dataclass(frozen=True)
class Response:
    url: str  # after redirects
    status: int
    headers: httpx.Headers
    data: bytes
    moved: bool = False  # whether it was reached by permanent redirects alone

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()


def normal(url: str, base: str = "") -> str:
    """One spelling for each address, with no fragment and no login."""
    try:
        whole = httpx.URL(base).join(url) if base else httpx.URL(url)
        return str(whole.copy_with(fragment=None, userinfo=b"", raw_path=whole.raw_path))
    except (httpx.InvalidURL, ValueError) as error:
        raise Skipped("it is not a valid address") from error


class Fetcher:
    def __init__(self, client: httpx.AsyncClient, start: str):
        self._client = client
        self._start = httpx.URL(start)
        self.validators: Mapping[str, dict[str, str]] = {}  # the headers of a conditional request, by URL

    async def get(self, url: str, check: Callable[[str], None] = lambda url: None) -> Response:
        """`check` sees each address before it is asked for, and refuses by raising Skipped."""
        moved = True
        for hop in range(_REDIRECTS):
            try:
                check(url)
            except Skipped as refusal:
                raise Diverted(url, refusal, for_good=moved) if hop else refusal from None
            reply = await self._with_retries(url)
            if reply.status in (200, 203) or (reply.status == 304 and url in self.validators):
                return replace(reply, moved=moved and hop > 0)
            if not (300 <= reply.status < 400 and "location" in reply.headers):
                raise _error(reply.status)
            url = normal(reply.headers["location"], url)
            moved = moved and reply.status in (301, 308)
        raise Forbidden("it redirects in a loop")

    async def _with_retries(self, url: str) -> Response:
        for pause in RETRY_PAUSES:
            try:
                reply = await self._once(url)
            except (httpx.HTTPError, TimeoutError):
                await asyncio.sleep(pause)
                continue
            if reply.status not in _TRANSIENT:
                return reply
            asked = reply.headers.get("retry-after", "")
            await asyncio.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
        try:
            return await self._once(url)
        except (httpx.TimeoutException, TimeoutError):
            raise DocentError("the server did not answer in time") from None
        except httpx.HTTPError as error:
            raise DocentError(f"the server cannot be reached: {str(error) or type(error).__name__}") from None

    async def _once(self, url: str) -> Response:
        request = self._client.stream("GET", url, headers=self.validators.get(url), auth=self._login(httpx.URL(url)))
        async with asyncio.timeout(_SECONDS), request as response:
            data = bytearray()
            if response.is_success:
                length = response.headers.get("content-length", "")
                check_size(int(length) if length.isdecimal() else 0)
                async for part in response.aiter_bytes():
                    data += part
                    check_size(len(data))
            return Response(url, response.status_code, response.headers, bytes(data))

    def _login(self, url: httpx.URL) -> tuple[str, str] | None:
        start = self._start
        is_own = url.netloc == start.netloc and url.scheme in (start.scheme, "https")
        return (start.username, start.password) if start.userinfo and is_own else None


def _error(status: int) -> DocentError:
    cause = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in (404, 410):
        return Gone(cause, for_good=status == 410)
    if status in (401, 403):
        return Forbidden(cause)
    return Refused(cause) if 400 <= status < 500 and status not in _TRANSIENT else DocentError(cause)

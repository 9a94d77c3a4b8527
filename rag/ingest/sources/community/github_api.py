"""Requests to GitHub's API, one at a time and within its rate limits."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

import httpx

from rag.errors import DocentError
from rag.ingest.sources.web import fetching

_LONGEST_WAIT = 60  # seconds


class NotFoundError(DocentError):
    """GitHub says the same of what is private and of what does not exist."""


class RateLimitError(DocentError):
    def __init__(self, until: float) -> None:
        super().__init__(
            f"GitHub's rate limit is reached until {time.strftime('%H:%M UTC', time.gmtime(until))}. Docent goes on "
            "from here at a later refresh. A GITHUB_TOKEN in .env raises the limit from 60 requests an hour to 5,000."
        )
        self.until = until


@dataclass
class GitHub:
    client: httpx.AsyncClient
    base: str
    scarce_until: float = 0  # Set once less than a third of the hour's requests are left.

    async def get(self, url: str, etag: str = "") -> httpx.Response:
        """With an `etag` that still holds, the status is 304."""
        if httpx.URL(url).netloc != httpx.URL(self.base).netloc:
            raise DocentError("GitHub's next page is on another host, so it was not fetched. Check github_api.")
        return await self._send("GET", url, headers={"If-None-Match": etag} if etag else {})

    async def query(self, query: str, **variables: object) -> tuple[Any, httpx.Response]:
        url = f"{self.base.removesuffix('/v3')}/graphql"
        response = await self._send("POST", url, json={"query": query, "variables": variables})
        if errors := response.json().get("errors"):
            if errors[0].get("type") == "RATE_LIMITED":  # It comes with status 200.
                raise RateLimitError(time.time() + (_wait(response) or _LONGEST_WAIT))
            raise (NotFoundError if errors[0].get("type") == "NOT_FOUND" else DocentError)(
                f"GitHub did not list the discussions: {errors[0].get('message')}. Let GITHUB_TOKEN read them."
            )
        return response.json()["data"], response

    async def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        for pause in (*fetching.RETRY_PAUSES, None):
            try:
                response = await self.client.request(method, url, **options)
            except httpx.HTTPError as error:
                problem = DocentError(f"GitHub cannot be reached: {str(error) or type(error).__name__}")
            else:
                self.scarce_until = _scarce_until(response)
                if (status := response.status_code) in (200, 304):
                    return response
                problem = _refusal(response)
                if isinstance(problem, RateLimitError):
                    wait = problem.until - time.time()
                    pause = None if pause is None or wait > _LONGEST_WAIT else wait
                elif status < 500:
                    break
            if pause is None:
                break
            await asyncio.sleep(pause)
        raise problem


def _wait(response: httpx.Response) -> float | None:
    """The seconds for which GitHub asks to be left alone, if it says."""
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return int(headers["x-ratelimit-reset"]) - time.time()
    return None


def _scarce_until(response: httpx.Response) -> float:
    limit, left, reset = (response.headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset"))
    return int(reset) if all(map(str.isdecimal, (limit, left, reset))) and 3 * int(left) < int(limit) else 0


def _refusal(response: httpx.Response) -> DocentError:
    status, wait = response.status_code, _wait(response)
    if status == 429 or (status == 403 and (wait is not None or "rate limit" in response.text)):
        return RateLimitError(time.time() + (2 * _LONGEST_WAIT if wait is None else wait))
    if status == 401:
        return DocentError("GitHub refused GITHUB_TOKEN. It may have expired: put a new one in .env, or remove it.")
    if status == 403:
        return DocentError("GitHub refused the request. Let GITHUB_TOKEN read the repository's issues and discussions.")
    if status in (404, 410):
        return NotFoundError("GitHub has no such repository. Check its name; a private one needs GITHUB_TOKEN in .env.")
    return DocentError(f"GitHub answered {status} {response.reason_phrase}.")

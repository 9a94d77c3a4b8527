"""Carries the Telegram library's httpx requests over aiohttp."""

from urllib.request import getproxies

import aiohttp
import httpx
from yarl import URL

_CONNECTIONS = 256
_LONGEST_SECONDS = 600  # aiohttp has no timeout for an upload that stalls.


def transport() -> httpx.AsyncBaseTransport | None:
    """None where the environment names a proxy: only httpx's own transport knows every kind."""
    return None if getproxies().keys() & {"http", "https", "all"} else _AiohttpTransport()


class _AiohttpTransport(httpx.AsyncBaseTransport):
    """httpx's own polls every idle connection twice a request, and takes many more turns of the event loop."""

    def __init__(self) -> None:
        self._ssl = httpx.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_CONNECTIONS, ssl=self._ssl), auto_decompress=False
        )
        seconds = request.extensions["timeout"]
        timeout = aiohttp.ClientTimeout(
            total=_LONGEST_SECONDS,
            connect=seconds["pool"] + seconds["connect"],
            sock_connect=seconds["connect"],
            sock_read=seconds["read"],
        )
        try:
            async with self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=timeout,
            ) as response:
                body = httpx.ByteStream(await response.read())
                return httpx.Response(response.status, headers=response.raw_headers, stream=body)
        except TimeoutError:
            raise httpx.TimeoutException("Timed out") from None
        except aiohttp.ClientConnectorError as error:
            raise httpx.ConnectError(str(error)) from None
        except aiohttp.ClientError as error:  # Its text may hold the URL, and so the token.
            raise httpx.TransportError(type(error).__name__) from None

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

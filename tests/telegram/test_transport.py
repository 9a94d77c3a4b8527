"""How calls reach the Bot API."""

import asyncio
import traceback

import pytest
from telegram.error import NetworkError, TimedOut

from bot.telegram.client import make_bot
from bot.telegram.settings import TelegramSettings
from tests.fakes.telegram_server import TOKEN


async def failure_at(reply, settings, **timeouts):
    """Calls a server that answers `reply`, and returns the error and the request's first line."""
    heard = []

    async def serve(reader, writer):
        heard.append(await reader.readline())
        writer.write(reply)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        bot = make_bot(TOKEN, settings(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"))
        try:
            with pytest.raises(NetworkError) as raised:
                await bot.get_me(**timeouts)
        finally:
            await bot.request.shutdown()
    return raised.value, b"".join(heard).decode()


async def test_an_answer_that_is_not_http_is_an_outage_and_does_not_show_the_token():
    error, _ = await failure_at(b"SSH-2.0-server\r\n\r\n", lambda url: TelegramSettings(api_base=url))
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(error))


async def test_a_silent_server_times_out():
    error, _ = await failure_at(b"", lambda url: TelegramSettings(api_base=url), read_timeout=0.05)
    assert isinstance(error, TimedOut)


async def test_the_environments_proxy_is_used(monkeypatch):
    def through(url):
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        return TelegramSettings(api_base=url)

    _, request = await failure_at(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", through)
    assert request.startswith("POST http://127.0.0.1:")  # Only a proxy is sent the whole address.

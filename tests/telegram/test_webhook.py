"""The adapter behind a webhook, with a core that only takes notes."""

import asyncio
import io
import logging
import re
from contextlib import asynccontextmanager

import pytest

from bot.core.settings import Settings
from bot.telegram.adapter import TelegramPlatform
from bot.telegram.checks import check
from bot.telegram.settings import TelegramSettings
from bot.telegram.webhook import MAX_BODY_BYTES
from rag import DocentError, Finding
from tests.fakes.process import eventually
from tests.fakes.roll import Roll
from tests.fakes.telegram_server import TOKEN, TelegramServer

URL = "https://bot.example.org/telegram"


class Node(Roll):
    def __init__(self, server, **settings):
        super().__init__()
        self.heard, self.stop = [], asyncio.Event()
        self.settings = TelegramSettings(**{"api_base": server.url, "webhook_url": URL, "webhook_port": 0} | settings)
        self.platform = TelegramPlatform(TOKEN, self.settings, self)

    async def receive(self, platform, incoming, safe):
        self.heard.append((incoming.text, safe))


@asynccontextmanager
async def listening(server, caplog):
    caplog.set_level(logging.INFO, "bot")
    node = Node(server)
    task = asyncio.create_task(node.platform.run(node.stop))
    try:
        await eventually(lambda: node.platform.is_ready or task.done())
        node.port = int(re.findall(r"listens on 127\.0\.0\.1:(\d+)", caplog.text)[-1])
        yield node
    finally:
        node.stop.set()
        await task


@pytest.fixture
async def server():
    async with TelegramServer() as server:
        yield server


async def test_the_200_waits_until_the_question_is_safe_and_the_webhook_outlives_a_node(server, caplog):
    async with listening(server, caplog) as node:
        async with listening(server, caplog):
            pass
        [secret] = {call.params["secret_token"] for call in server.called("setWebhook")}
        assert TOKEN.partition(":")[2] not in secret
        server.say(server.private(ann := server.user("Ann")), ann, "Hello?")
        delivery = asyncio.create_task(server.deliver(node.port))
        [(text, safe)] = await eventually(lambda: node.heard)
        assert await server.post(node.port, '{"update_id": 1}') == 200
        assert text == "Hello?" and not delivery.done()
        safe.set()
        await delivery
    assert server.webhook == URL and not server.called("getUpdates")
    findings = check(TOKEN, node.settings, Settings(), ())
    assert Finding.ok("The webhook is registered.") in [finding async for finding in findings]


async def test_bad_requests_and_a_taken_port(server, caplog):
    async with listening(server, caplog) as node:
        for secret in ("", "wrong", "é"):
            assert await server.post(node.port, '{"update_id": 1}', secret) == 403
        for body in ("", "[]", "{}", "null", b"\xff", '{"update_id": "one"}'):
            assert await server.post(node.port, body) == 400
        # Anything but a 200 would make Telegram send it again and again.
        for kind in ('"message": 3', '"message": {"text": "My diary"}', '"callback_query": {"data": "My diary"}'):
            assert await server.post(node.port, f'{{"update_id": 1, {kind}}}') == 200
        assert caplog.text.count("skipping update 1") == 3 and "diary" not in caplog.text
        assert await server.post(node.port, io.BytesIO(bytes(MAX_BODY_BYTES + 1))) == 413
        assert not node.heard
        with pytest.raises(DocentError, match="webhook_port"):
            await Node(server, webhook_port=node.port).platform.run(asyncio.Event())


async def test_a_refused_address_names_the_setting(server):
    with pytest.raises(DocentError, match="webhook_url"):
        await Node(server, webhook_url="http://bot.example.org").platform.run(asyncio.Event())

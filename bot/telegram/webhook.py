"""Takes updates by webhook, so that several processes can share them behind a load balancer."""

import hmac
import logging

from aiohttp import web
from telegram.error import BadRequest

from bot.telegram.client import Client, describe
from bot.telegram.connection import WANTED, Connection, Dispatch, is_update
from bot.telegram.settings import TelegramSettings
from rag import DocentError

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 1 << 20
_CLOSING_SECONDS = 5  # Telegram sends again what gets no answer.


class Webhook(Connection):
    def __init__(self, bot: Client, dispatch: Dispatch, settings: TelegramSettings) -> None:
        super().__init__(bot, dispatch)
        self._settings = settings
        self._runner: web.AppRunner | None = None

    @property
    def _secret(self) -> str:
        """What proves that a request is Telegram's: the same in every process, and no clue to the token."""
        return hmac.new(self._bot.token.encode(), b"docent webhook", "sha256").hexdigest()

    async def open(self) -> None:
        await super().open()
        await self._listen()
        await self._persist(self._register)

    async def close(self) -> None:
        """Stops listening. The webhook stays: other processes serve it, or Telegram keeps the updates for a day."""
        if self._runner:
            await self._runner.cleanup()

    async def _listen(self) -> None:
        host, port = self._settings.webhook_host, self._settings.webhook_port
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_post("/{path:.*}", self._receive)  # A proxy may keep the public path or strip it.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_CLOSING_SECONDS)
        await runner.setup()
        self._runner = runner
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise DocentError(
                f"The Telegram webhook cannot listen on {host}:{port}: {error.strerror}. "
                "Change telegram.webhook_host or telegram.webhook_port."
            ) from error
        log.info("Telegram: the webhook listens on %s:%d", host, runner.addresses[0][1])

    async def _register(self) -> None:
        url = str(self._settings.webhook_url)
        try:
            await self._bot.set_webhook(url, allowed_updates=WANTED, secret_token=self._secret)
        except BadRequest as error:
            raise DocentError(
                f"Telegram refused the webhook: {describe(error)}. "
                "Set telegram.webhook_url to a public https address on port 443, 80, 88 or 8443."
            ) from None

    async def _receive(self, request: web.Request) -> web.Response:
        offered = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not (offered.isascii() and hmac.compare_digest(offered, self._secret)):
            raise web.HTTPForbidden
        try:
            update = await request.json()
        except (ValueError, LookupError, RecursionError):
            raise web.HTTPBadRequest from None
        if not is_update(update):
            raise web.HTTPBadRequest
        if safe := await self._dispatch(update):
            await safe.wait()  # Telegram forgets an update at the 200.
        return web.Response()

import re
from argparse import Namespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from discord.gateway import DiscordWebSocket
from discord.http import Route

from bot.cli import doctor
from tests.fakes import discord_server, telegram_server
from tests.fakes.app import indexed
from tests.fakes.discord_history import HistoryServer
from tests.fakes.model_server import Ending
from tests.fakes.process import write_project


@pytest.fixture
def examine(tmp_path, capsys, monkeypatch):
    for name in ("DISCORD_TOKEN", "TELEGRAM_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Route, "BASE", Route.BASE)
    monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", DiscordWebSocket.DEFAULT_GATEWAY)

    async def run(*expected, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        code = await doctor.run(Namespace(config=tmp_path / "config.toml"))
        out = capsys.readouterr().out
        assert [pattern for pattern in expected if not re.search(pattern, out)] == [], out
        assert not any(value in out for name, value in environment.items() if name.endswith(("TOKEN", "KEY")))
        return code

    return run


async def test_platforms_are_checked_by_reading_alone(tmp_path, examine):
    async with (
        HistoryServer(content_intent=False) as discord,
        telegram_server.TelegramServer(privacy=True) as telegram,
        indexed(tmp_path, discord.config + telegram.config) as bot,
    ):
        discord.guild.members.append(discord.bot)
        discord.add_channel(name="help", denied={"attach_files"})
        discord.add_channel(guild=(closed := discord.add_guild(discord.bot)), denied={"view_channel"})
        group, left = telegram.group(telegram_server.BOT), telegram.group()
        left.members.pop(telegram_server.BOT["id"], None)
        for community in (f"discord:{discord.guild.id}", f"telegram:{group.id}", f"telegram:{left.id}"):
            await bot.grants.enable(community)
        expected = [
            "ok +index +docs was read 0 minutes ago. Documents: 4",
            "ok +models .* loads",
            "warning +discord .*intent is off.*\n +Turn it on",
            "12,000 members",
            "#help .* lacks Attach Files",
            "2 of the 2 channels",
            "Privacy mode is on.*\n.*/setprivacy",
            f"group {group.id} as member",
            "but the bot is not in it",
        ]
        assert await examine(*expected, DISCORD_TOKEN=discord_server.TOKEN, TELEGRAM_TOKEN=telegram_server.TOKEN) == 0
        await bot.grants.enable(f"discord:{closed.id}")
        assert await examine("fault +discord +It can answer in no channel", "Faults: 1") == 1
        await bot.place_settings.set(f"discord:{discord.general.id}", f"discord:{discord.guild.id}", "source", "yes")
        await examine(f"fault +discord +Discord channel {discord.general.id} cannot be read: the Message Content")
        assert not discord.identifies and all(request.startswith("GET") for request in discord.requests)
        assert {call.method for call in telegram.calls} == {"getMe", "getChatMember"}


async def test_each_fault_is_reported_and_nothing_is_changed(tmp_path, examine):
    async with discord_server.DiscordServer() as discord, telegram_server.TelegramServer() as telegram:
        write_project(tmp_path, discord.config + telegram.config)
        (tmp_path / "data" / "index").mkdir(parents=True)
        for name in ("state.db", "index/index.db"):
            (tmp_path / "data" / name).write_bytes(b"junk" * 500)
        before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
        code = await examine(
            *("fault +state .*docent restore", "fault +index .*docent index", "warning +models .* not in"),
            *("Discord refused the token", "Telegram refused the token", "Faults: 4"),
            DISCORD_TOKEN="a.wrong.token",
            TELEGRAM_TOKEN="1:a-wrong-token",
            XDG_CACHE_HOME=str(tmp_path / "cache"),
        )
    assert code == 1
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


async def test_a_missing_source_a_missing_key_and_a_refused_key(tmp_path, examine, monkeypatch):
    async def refuse(request):
        reason = f"{request.headers['Authorization']} was revoked on Monday"
        return web.json_response({"error": {"message": reason}}, status=401)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", refuse)
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    async with TestServer(app) as server:
        own = f'model = "openai/own"\napi_base = "{server.make_url("/v1")}"\nretries = 0'
        write_project(tmp_path, f'[llm]\n{own}\nfallbacks = [{{ model = "anthropic/claude" }}]\n', docs={})
        expected = ("docs does not exist", "own, for answering: the key was refused.*\n.*revoked on Monday")
        environment = {"OPENAI_API_KEY": "wrong-1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        assert await examine(*expected, "needs ANTHROPIC_API_KEY", "Faults: 5", **environment) == 1


async def test_each_job_gets_one_real_call_and_a_useless_reply_is_a_fault(tmp_path, examine, scripted):
    at, cache = f'api_base = "{scripted.url}"', str(tmp_path / "cache")
    hosted = f'[index]\nembedder = {{model = "openai/e", {at}}}\n[search]\nreranker = {{model = "openai/r", {at}}}'
    write_project(tmp_path, f'{scripted.config}base_model = "gpt-4"\n{hosted}')
    scripted.plan = '{"query": "When does it open?", "confidence": 1}'
    assert await examine("ok +providers .*for answering: a usable", "retirement on 20", XDG_CACHE_HOME=cache) == 0
    assert [call.kind for call in scripted.calls] == ["answer", "plan", "questions", "embed", "rerank"]
    scripted.answer, scripted.plan, scripted.questions = "Sure! At nine.", "{}", Ending("length")
    scripted.rerank_status = 404
    await examine("not a cited answer, but 'Sure", "not a plan", "on thinking", "no such model", "Faults: 4")
    write_project(tmp_path, f"{scripted.config}price = [1, 1]\ndaily_dollars = 0")
    scripted.calls.clear()
    assert await examine("the spend cap allows no call") == 0 and not scripted.calls


async def test_a_bad_config_is_a_fault(tmp_path, examine):
    write_project(tmp_path, "colour = 1")
    assert await examine("fault +config .*colour", "ok +sqlite") == 1

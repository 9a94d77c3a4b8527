import json
import re
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.insights.monitoring import Monitor
from rag import DocentError, Spend, Trace
from rag.types import PlanRecord
from tests.fakes.process import eventually, running, write_project
from tests.fakes.telegram_server import TOKEN, TelegramServer


async def get(port, path):
    async with httpx.AsyncClient(trust_env=False) as client:
        return await client.get(f"http://127.0.0.1:{port}/{path}")


async def scrape(port):
    families = text_string_to_metric_families((await get(port, "metrics")).text)
    return {" ".join([each.name, *each.labels.values()]): each.value for family in families for each in family.samples}


async def test_a_served_question_shows_in_the_metrics_and_the_json_log(tmp_path):
    async with TelegramServer() as telegram:
        write_project(tmp_path, telegram.config + "[access]\npublic = true\n[monitor]\nport = 0\njson_logs = true\n")
        async with running(tmp_path, TELEGRAM_TOKEN=TOKEN) as bot:
            port = (await bot.logged(r"metrics are at 127.0.0.1:(\d+)"))[1]
            await bot.logged("Telegram: connected")
            chat = telegram.private(ann := telegram.user("Ann"))
            telegram.say(chat, ann, "What is the maximum supply?")
            await eventually(lambda: chat.sent)
            await bot.logged('"outcome"')
            health, found = await get(port, "healthz"), await scrape(port)
            assert await bot.stop() == 0
    assert (health.status_code, health.json()) == (200, {"telegram": True, "index": True, "state": True})
    assert found["rag_outcomes_total answered"] == found["rag_query_duration_seconds_count total"] == 1
    [line] = [line for line in map(json.loads, bot.log.splitlines()) if "outcome" in line]
    assert line["question"] and (line["level"], line["outcome"], line["calls"]) == ("info", "answered", 0)
    assert not re.search(f"{TOKEN}|maximum supply", bot.log)


async def test_every_measure_and_a_platform_that_is_down(tmp_path):
    write_project(tmp_path, "[monitor]\nport = 0\n")
    async with open_app(load_settings(tmp_path / "config.toml")) as bot, bot.build(Monitor).listening() as port:
        bot.attach(SimpleNamespace(name="discord", is_listening=False))
        plan = PlanRecord("query", 0.75)
        bot.outcomes.count("clarify", Trace({"plan": 500}, 2, 30, 7, 0.25, is_rewritten=True, plan=plan))
        bot.outcomes.count("answered", Trace(cached=True))
        bot.outcomes.count("greeting", Trace())
        bot.outcomes.count("busy")
        await bot.ledger.reserve(Spend(0.5), background=True)
        for _ in range(3):
            bot.queue.join("community", frozenset({"one lane"}))
        expected = {
            "rag_query_duration_seconds_sum plan": 0.5,
            "rag_queries_total": 2,
            "rag_cache_hits_total": 1,
            "rag_rewrites_total": 1,
            "rag_rewrite_confidence_sum": 0.75,
            "rag_clarifications_total": 1,
            "rag_outcomes_total busy": 1,
            "rag_llm_calls_total": 2,
            "rag_llm_tokens_total in": 30,
            "rag_llm_tokens_total out": 7,
            "rag_llm_cost_dollars_total": 0.25,
            "rag_spend_today dollars": 0.5,
            "rag_queue_depth": 2,
        }
        found, health = await scrape(port), await get(port, "healthz")
        assert {name: found[name] for name in expected} == expected
        assert (health.status_code, health.json()) == (503, {"discord": False, "index": False, "state": True})

        write_project(tmp_path, f"[monitor]\nport = {port}\n")
        async with open_app(load_settings(tmp_path / "config.toml")) as second:
            with pytest.raises(DocentError, match=r"Change monitor\.port"):
                async with second.build(Monitor).listening():
                    pass

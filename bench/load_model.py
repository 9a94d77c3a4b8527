"""The scripted model's replies. Each question bears a tag, which shows whose words a prompt or an answer holds."""

import asyncio
import json
import re
from typing import Any

TAG = re.compile(r"\bcase(\d+)x\d+\b")  # the asker, then a serial number
OPENING = "Scripted"
VAGUE = "Which deposit"


def script(model: Any, seconds: float) -> None:
    def answer(prompt: str) -> list[str | float]:
        message = _last("message", prompt)
        if VAGUE in message:
            return [seconds, "CLARIFY\nWhich one?\n- The deposit by card\n- The deposit in cash"]
        tag = found[0] if (found := TAG.search(message)) else "this"
        # In two halves, so that a draft is shown and then edited.
        return [seconds / 2, f"ANSWERED\n{OPENING} reply to {tag} [1]. ", seconds / 2, "That is all there is to it."]

    async def plan(prompt: str) -> str:
        await asyncio.sleep(seconds)
        query = f"{_last('user', prompt)} {_last('message', prompt)}".strip()
        parts = [{"question": query, "paraphrases": [f"Guide: {query}", f"Reference: {query}"]}]
        return json.dumps({"query": query, "confidence": 0.9, "parts": parts})

    model.answer, model.plan = answer, plan


def _last(tag: str, prompt: str) -> str:
    found: list[str] = re.findall(rf"<{tag}>\n(.*?)\n</{tag}>", prompt, re.S)
    return found[-1] if found else ""

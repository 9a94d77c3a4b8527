"""A model's reply that has arrived all at once."""

import asyncio
from collections import Counter

from rag import Spend, Trace
from rag.models.budget import MemoryBudget
from rag.models.chat import ChatModel
from rag.settings import LlmSettings


async def test_its_pieces_are_read_in_many_turns_of_the_event_loop(scripted):
    scripted.answer = [f"word{number} " for number in range(100)]
    settings = LlmSettings(model="openai/scripted", api_base=scripted.url, context_tokens=4096)
    model, turn, read = await asyncio.to_thread(ChatModel, settings, "answering", MemoryBudget(Spend())), 0, Counter()

    async def count_turns():
        nonlocal turn
        while True:
            turn += 1
            await asyncio.sleep(0)

    counting = asyncio.create_task(count_turns())
    try:
        async for _ in model.stream("Answer.", "Anything?", 500, Trace()):
            read[turn] += 1
    finally:
        counting.cancel()
    assert read.total() >= 100 and max(read.values()) <= 10

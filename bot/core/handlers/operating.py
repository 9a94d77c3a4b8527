"""What operators do: enable places, and reindex."""

from bot.core.event import Event
from bot.core.live import LiveReply
from bot.core.messages import Reply
from bot.core.presenting import report_text
from rag.errors import DocentError
from rag.markdown import escape


async def setup(event: Event) -> None:
    docent, message = event.docent, event.message
    argument, community = message.text.strip(), message.place.community_key
    redeemed = await docent.access.redeem(argument, message.sender)
    if not redeemed and not await docent.access.is_operator(message.sender):
        await event.reply(
            "Only an operator can do that. To become one, use the one-time code that Docent printed when it started, "
            "and write under your own name."
        )
    elif community is None:
        await event.reply("You are an operator. Send /setup in each server or group that I should serve.")
    elif argument.lower() == "off":
        await docent.grants.disable(community)
        await event.reply("I am disabled here.")
    else:
        await docent.grants.enable(community)
        await event.reply(f"{'You are an operator, and ' if redeemed else ''}I am enabled here. Ask me something.")


async def reindex(event: Event) -> None:
    indexing = event.docent.indexing
    if indexing.busy:
        await event.reply("Indexing is already under way.")
        return
    async with LiveReply(event.platform, event.message.address) as live:
        live.draft("Indexing…")
        try:
            text = report_text(
                await indexing.refresh(lambda stage, done, total: live.draft(f"{stage}… {done}/{total}"))
            )
        except DocentError as error:
            text = escape(str(error))
        await live.finish(Reply(text))

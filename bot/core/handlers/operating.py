"""What operators do: enable and disable places."""

from bot.core.event import Event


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

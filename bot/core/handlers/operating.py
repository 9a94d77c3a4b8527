"""What operators do: enable places, mark help channels, name staff, and remove operators."""

import re

from bot.core.event import Event
from bot.core.messages import Place
from rag.text import escape

_HELP_MODES = {
    "on": "I will answer new questions here without a mention, when I am confident.",
    "trial": "I will send my unasked answers for this place to the staff only.",
    "off": "Here I will answer only when I am addressed.",
}
_STAFF_USAGE = """- `/staff add @person` or `@role` (on Telegram, in reply or by id), and `/staff remove`
- `/staff here`: hand-offs and trial answers come to this place
- `/staff chat -100123`: they go to that Telegram chat; `/staff` there shows its id"""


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


async def change_operators(event: Event) -> None:
    docent, (verb, _, rest) = event.docent, event.message.text.strip().partition(" ")
    # In full, an id can name an operator on the other platform.
    named = set(re.findall(r"\b(?:discord|telegram):\d+\b", rest) or _named(event, rest))
    configured, lines = set(docent.settings.access.operators), []
    if verb.lower() == "remove" and named and named <= await docent.access.operators():
        for person in named:
            await docent.grants.remove_operator(person)
        await docent.access.offer_setup(list(docent.platforms))
        if kept := named & configured:
            lines.append(docent.phrases("operator_in_config", people=escape(", ".join(sorted(kept)))))
    elif verb.lower() not in ("", "list"):
        lines.append(docent.phrases("operators_usage"))
    people = escape(", ".join(sorted(await docent.access.operators())))
    lines.append(docent.phrases("operators", people=people) if people else docent.phrases("no_operators"))
    await event.confide("\n".join(lines))


async def set_help_mode(event: Event) -> None:
    place, switches, mode = event.message.place, event.docent.switches, event.message.text.strip().lower() or "on"
    if not place.community_key or mode not in _HELP_MODES:
        await event.reply("In a channel, forum, group or topic, send /helpchannel with on, trial or off.")
    elif mode == "trial" and not await switches.staff_chat(place.community_key):
        await event.reply("A trial needs somewhere to send the answers. First send /staff here in the staff's channel.")
    else:
        # A forum has no place to type but its posts, so a post stands for its forum.
        await switches.set(
            place.channel_key if place.is_one_conversation else place.key, place.community_key, "help", mode
        )
        await event.reply(_HELP_MODES[mode])


async def change_staff(event: Event) -> None:
    docent, message, place = event.docent, event.message, event.message.place
    if not (community := place.community_key):
        await event.reply("Send /staff in the server or group whose staff you want to name.")
        return
    verb, _, rest = message.text.strip().partition(" ")
    match verb.lower(), _named(event, rest):
        case "add" | "remove" as change, [_, *_] as members:
            for member in members:
                await (docent.staff.add if change == "add" else docent.staff.remove)(community, member)
        case "here", _:
            await docent.switches.set_staff_chat(community, place)
        case "chat", _ if place.platform == "telegram" and (chat := re.fullmatch(r"(-\d+)(?::(\d+))?", rest.strip())):
            await docent.switches.set_staff_chat(community, Place(place.platform, chat[1], chat[1], chat[2]))
        case "" | "list", _:
            pass
        case _:
            await event.reply(_STAFF_USAGE)
            return
    chat_place = await docent.switches.staff_chat(community)
    members = await docent.staff.members(community)
    await event.reply(
        f"Staff: {escape(', '.join(members)) or 'only operators'}. Hand-offs go to "
        f"{f'`{chat_place.key}`' if chat_place else 'the conversation itself'}. This place is `{place.key}`."
    )


def _named(event: Event, text: str) -> list[str]:
    """People and roles by mention or id, else the writer of the message that was replied to."""
    message = event.message
    found = re.findall(r"(<@&)?(?<![\w-])(\d+)\b", text)
    quoted = message.quoted.sender if message.quoted else None
    replied = [quoted.key] if quoted and not quoted.is_bot and not quoted.is_anonymous else []
    return [f"{'role' if role else message.place.platform}:{number}" for role, number in found] or replied

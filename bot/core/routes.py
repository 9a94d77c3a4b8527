"""The handler of each command and button."""

from collections.abc import Awaitable, Callable

from bot.core.commands import Who
from bot.core.event import Event, Later
from bot.core.handlers import asking, documents, feedback, moderating, operating, teaching, uploading

COMMAND_HANDLERS: dict[str, Callable[[Event], Awaitable[Later | None]]] = {
    "ask": asking.ask,
    "new": asking.start_afresh,
    "help": asking.show_help,
    "forget": asking.forget,
    "setup": operating.setup,
    "helpchannel": operating.set_help_mode,
    "staff": operating.change_staff,
    "operators": operating.change_operators,
    "uploads": uploading.manage,
    "sources": documents.list_sources,
    "reindex": documents.reindex,
    "pause": moderating.pause,
    "resume": moderating.resume,
    "retract": moderating.retract,
    "why": moderating.why,
    "gaps": moderating.gaps,
    "stats": moderating.stats,
    "teach": teaching.teach,
    "saved": teaching.manage,
    "wording": teaching.attach_wording,
}

# An action is "kind:argument".
BUTTON_HANDLERS: dict[str, tuple[Who, Callable[[Event, str], Awaitable[Later | None]]]] = {
    "pick": ("members", asking.pick_reading),
    "faq": ("members", asking.ask_suggested),
    "up": ("members", feedback.vote_up),
    "down": ("members", feedback.vote_down),
    "human": ("members", feedback.ask_human),
    "teach": ("staff", teaching.submit_form),
    "save": ("staff", teaching.confirm),
    "publish": ("operators", uploading.publish),
    "askfile": ("operators", uploading.ask_about),
    "dropfile": ("operators", uploading.cancel),
    "unsend": ("operators", uploading.remove_pressed),
}

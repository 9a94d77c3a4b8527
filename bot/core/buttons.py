"""What a button can do. Buttons outlive restarts and upgrades, so a value here never changes."""

from enum import StrEnum

from bot.core.messages import Button


class Action(StrEnum):
    PICK_READING = "pick"
    ASK_SUGGESTED = "faq"
    VOTE_UP = "up"
    VOTE_DOWN = "down"
    ASK_HUMAN = "human"
    SUBMIT_ANSWER = "teach"
    SAVE = "save"
    PUBLISH_FILE = "publish"
    ASK_ABOUT_FILE = "askfile"
    DROP_FILE = "dropfile"
    REMOVE_FILE = "unsend"

    def packed(self, *values: object) -> str:
        """With the values for its handler, as the platform stores it."""
        return ":".join([self, *map(str, values)])

    def button(self, label: str, *values: object) -> Button:
        return Button(label, self.packed(*values))


def unpack(packed: str) -> tuple[str, list[str]]:
    """The action and its values."""
    action, *values = packed.split(":")
    return action, values

"""The planning trial, which measures whether plans pay. Its arm is recorded with each answer."""

import zlib
from enum import StrEnum

from rag.settings.sections import PlanningSettings


class Arm(StrEnum):
    PLANNER = "planner"  # as with no trial
    RULES = "rules"  # No plan is made.
    SHADOW = "shadow"  # The plan is made and measured, but not used.


def trial_arm(settings: PlanningSettings, conversation: str) -> Arm | None:
    """The arm that a whole conversation is in, if a trial is on."""
    if settings.trial == "split":
        return Arm.PLANNER if zlib.crc32(conversation.encode()) % 2 else Arm.RULES
    return Arm.SHADOW if settings.trial == "shadow" else None

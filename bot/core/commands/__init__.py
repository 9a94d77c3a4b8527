"""Every command and button handler, collected from the classes that declare them."""

from bot.core.commands.documents import DocumentCommands
from bot.core.commands.feedback import FeedbackButtons
from bot.core.commands.gaps import GapCommands
from bot.core.commands.learning import LearnCommands
from bot.core.commands.member import MemberCommands
from bot.core.commands.operator import OperatorCommands
from bot.core.commands.places import PlaceCommands
from bot.core.commands.registry import Command, CommandGroup, Handler, Press
from bot.core.commands.saved_answers import SavedAnswerCommands
from bot.core.commands.staff import StaffCommands
from bot.core.commands.uploads import UploadCommands

CLASSES = (
    *(MemberCommands, FeedbackButtons, DocumentCommands),
    *(StaffCommands, GapCommands, SavedAnswerCommands, PlaceCommands, OperatorCommands, UploadCommands),
    LearnCommands,
)

OWNERS: dict[Handler, type] = {each: cls for cls in CLASSES for each in vars(cls).values() if isinstance(each, Handler)}
PRESSES: dict[str, Press] = {each.action: each for each in OWNERS if isinstance(each, Press)}
COMMANDS = {each.name: each for each in OWNERS if isinstance(each, Command)}
GROUPS = {
    word: CommandGroup(word, tuple(each for name, each in COMMANDS.items() if name.split()[0] == word))
    for word in dict.fromkeys(name.split()[0] for name in COMMANDS)
}

"""The command menu that each person sees."""

from bot.core.commands import GROUPS
from bot.core.messages import Role
from tests.fakes.process import eventually

FOR_MEMBERS = {name for name, group in GROUPS.items() if group.role is Role.MEMBER}


async def test_a_command_gives_its_sender_the_menu_of_their_role_in_that_chat(solo):
    server, ann, ben = solo.server, solo.ann, solo.server.user("Ben")
    for chat, other in ((solo.group, solo.group), (server.private(ann), server.private(ben))):

        async def menu_as(role, chat=chat):
            before, solo.core.roles[f"telegram:{ann['id']}"] = server.menu(chat, ann), role
            server.say(chat, ann, "/help")
            await eventually(lambda: server.menu(chat, ann) != before)
            return set(server.menu(chat, ann))

        assert set(server.menu(chat, ann)) == FOR_MEMBERS
        staff, operator = await menu_as(Role.STAFF), await menu_as(Role.OPERATOR)
        assert {"ask", "help"} <= FOR_MEMBERS < FOR_MEMBERS | {"gaps", "saved"} <= staff < operator
        assert {"reindex", "staff"} <= operator - staff
        assert set(server.menu(other, ben)) == FOR_MEMBERS
        assert await menu_as(Role.MEMBER) == FOR_MEMBERS

"""The tree of slash commands, built from the core's declaration."""

import pytest

from bot.core.commands import COMMANDS, GROUPS
from bot.core.messages import Reply
from bot.core.messages import Role as CoreRole
from tests.fakes.discord_rig import LONG
from tests.fakes.discord_server import STRING, Role, bits
from tests.fakes.process import eventually


async def test_every_command_is_deferred_then_answered(server, bot):
    def sample(option):
        """What a person gives, and what the core gets."""
        if option.kind == "member":
            return server.bob.mention if option.complete else server.bob, server.bob.key
        if option.kind == "channel":
            return server.general, server.general.id
        return 2 * [[*option.choices, "text"][0]]

    for name, command in COMMANDS.items():
        if not command.slash:
            continue
        given = {each.name: sample(each) for each in command.options}
        used = await server.command(server.alice, server.general, name, *(value for value, _ in given.values()))
        incoming = await bot.heard()
        assert used.acknowledged
        assert (incoming.command, incoming.sender.key) == (name, server.alice.key)
        assert incoming.arguments == {option: text for option, (_, text) in given.items()}
        await bot.show(incoming.address, Reply(LONG))
        assert used.text.split() == LONG.split()
        assert {each.private for each in used.messages} == {command.private}


async def test_members_are_shown_only_their_own_commands(server, bot):
    assert server.commands.keys() == GROUPS.keys() - {"retract", "why", "teach"}
    assert server.menu_entries.keys() == {"Ask Docent", "Retract answer", "Why this answer", "Teach Docent"}
    entries = server.commands | server.menu_entries
    needs = {name: str(entry["default_member_permissions"] or "") for name, entry in entries.items()}
    for_members = {name for name, group in GROUPS.items() if group.role is CoreRole.MEMBER}
    assert {name for name in needs if not needs[name]} == for_members | {"Ask Docent"} >= {"ask", "setup", "forget"}
    assert set(needs.values()) == {"", bits(["manage_messages"])}
    assert all((entry["contexts"], entry["integration_types"]) == ([0, 1], [0]) for entry in entries.values())


async def test_options_are_typed(server, bot):
    def options(name):
        return [(each["name"], each["type"], each["required"]) for each in server.declared(name)["options"]]

    assert (options("ask"), options("setup")) == ([("question", STRING, True)], [("code", STRING, False)])
    mode, _ = server.declared("helpchannel")["options"]
    assert {choice["value"] for choice in mode["choices"]} == {"on", "trial", "off"}
    await server.command(server.alice, server.general, "staff add", Role(server.guild.staff_role))
    assert list((await bot.heard()).arguments.values()) == [f"role:{server.guild.staff_role}"]
    await server.command(server.alice, server.general, "setup")
    assert (await bot.heard()).arguments == {}


async def test_mentions_in_a_text_option_stay_raw(server, bot):
    question = f"Is {server.bob.mention} in <@&{server.guild.staff_role}>?"
    await server.command(server.alice, server.general, "ask", question)
    assert (await bot.heard()).arguments == {"question": question}


async def test_a_command_that_was_removed_says_so(server, bot):
    server.commands["old"] = {}
    used = await server.command(server.alice, server.general, "old")
    assert "no longer exists" in await eventually(lambda: used.text)


@pytest.mark.parametrize("name", ["staff", "wording"])
async def test_a_command_in_a_shape_that_discord_still_has_arrives_as_a_line(server, bot, name):
    server.commands[name] = {"options": [{"type": STRING, "name": "change", "required": False}]}
    used = await server.command(server.alice, server.general, name, f"add {server.bob.mention} <@&7>")
    incoming = await bot.heard()
    assert (incoming.command, incoming.text, incoming.arguments) == (name, f"add {server.bob.key} role:7", None)
    assert used.original.private


async def test_a_command_that_could_not_be_acknowledged_is_not_carried_out(server, bot, caplog):
    server.fail("POST /interactions", 404, code=10062)
    await server.command(server.alice, server.general, "forget")
    await eventually(lambda: "could not acknowledge" in caplog.text)
    await server.command(server.alice, server.general, "help")
    assert (await bot.heard()).command == "help"

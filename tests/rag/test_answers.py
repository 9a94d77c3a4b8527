"""What a member sees with no chat model, on a manual of ten pages."""

import pytest

from rag import Outcome, SavedAnswer, Turn
from tests.fakes.library import ask, indexed

SIZES = "\n".join(f"| T{number} | {number * 13 + 5} |" for number in range(10, 160))
STEPS = "\n".join(
    f"{number}. {step} Wait until the status line at the bottom of the window says that this is done."
    for number, step in enumerate(
        [
            "Stop the old server.",
            "Copy the folder `worlds`.",
            "Open port 7777.",
            "Start the new server.",
            "Tell players.",
        ],
        1,
    )
)
MANUAL = {
    "install.md": "# Installing\n\n## With Snap\n\nInstall Quill with Snap by running `snap install quill`.\n\n"
    "## From the archive\n\nInstall Quill by unpacking `quill.tar.gz` and running `./setup`.\n",
    "logs.md": "# Log files\n\n## Windows\n\nQuill writes its log to `%APPDATA%\\Quill\\logs`.\n\n"
    "## macOS\n\nThe log is in `~/Library/Logs/Quill`.\n\n## Linux\n\nRead the log with `journalctl -u quill`.\n",
    "errors.md": "# Errors\n\n## QL2207\n\nThe world file is damaged. Restore it from a snapshot.\n\n"
    "## Address in use\n\n`OSError: [Errno 98] Address already in use` means that a second copy runs. "
    "Stop it with `quill halt`.\n",
    "snapshots.md": "# Snapshots\n\nTake a snapshot with `quill snap take`. The last twelve are kept.\n",
    "tiers.md": "# Hosting\n\n## Hobby plan\n\n### Cost\n\nIt is 3 dollars a month.\n\n"
    "### Players\n\nUp to 8 can join.\n\n"
    "## Guild plan\n\n### Cost\n\nIt is 19 dollars a month.\n\n### Players\n\nUp to 250 can join.\n",
    "tiles.md": f"# Tiles\n\nHardness of each tile:\n\n| Tile | Hardness |\n|---|---|\n{SIZES}\n",
    "moving.md": f"# Moving to another machine\n\n{STEPS}\n",
    "api.md": "# Scripting\n\n## getSpawnRadius\n\nReturns a number, 48 unless changed.\n\n"
    "## kickIdlePlayers\n\nTakes minutes.\n",
    "CHANGELOG.md": "# Changelog\n\n## 3.12.0\n\n- Boats can sink.\n\n## 3.9.0\n\n- Added weather.\n\n"
    "## 3.2.0\n\n- Added maps.\n",
    "login.md": "# Sign-in fails after an update\n\n## Symptom\n\nAfter updating the launcher, signing in fails, "
    "the window goes blank, and the launcher shows the sign-in page again and again.\n\n"
    "## Solution\n\nDelete `session.dat`, then restart.\n",
}
FRAMES = "".join(
    f'  File "/srv/app/env/lib/net/part{number}.py", line {number}1, in bind_all\n    self.sock.bind(where)\n'
    for number in range(9)
)


@pytest.fixture(scope="module")
async def manual(tmp_path_factory):
    async with indexed(tmp_path_factory.mktemp("manual"), "[cache]\nenabled = false\n", MANUAL) as knowledge:
        yield knowledge


@pytest.mark.parametrize(
    ("message", "first", "fact"),
    [
        ("how do i take a snpashot", "Snapshots", "quill snap take"),
        ("How do I install Quill without Snap?", "From the archive", "quill.tar.gz"),
        ("whats the default spawn radius", "getSpawnRadius", "48"),
        ("What changed in the newest version?", "3.12.0", "Boats"),
        (
            f"Traceback (most recent call last):\n{FRAMES}OSError: [Errno 98] Address already in use",
            "Address in use",
            "quill halt",
        ),
        ("what does QL2207 mean", "QL2207", "damaged"),
        ("where are the logs on my mac", "macOS", "Library/Logs"),
    ],
)
async def test_a_message_as_people_type_it_gets_its_answer_first(manual, message, first, fact):
    answer = await ask(manual, message)
    assert answer.outcome in (Outcome.ANSWERED, Outcome.PARTIAL)
    assert answer.sources[0].title.endswith(first)
    assert fact in answer.text


@pytest.mark.parametrize(
    "message", ["what does QL2209 mean", "who won the world cup", "can i pay with paypal or crypto"]
)
async def test_what_the_manual_lacks_is_declined(manual, message):
    answer = await ask(manual, message)
    assert (answer.outcome, answer.sources) == (Outcome.UNKNOWN, ())


async def test_a_page_that_only_stands_out_is_not_a_sure_answer(manual):
    assert (await ask(manual, "do you host teamspeak as well?")).outcome is not Outcome.ANSWERED


async def test_a_described_symptom_gets_the_solution(manual):
    answer = await ask(manual, "cant sign in after updating the launcher, the window goes blank??")
    assert "session.dat" in answer.text


async def test_one_row_of_a_long_table_comes_with_its_header(manual):
    answer = await ask(manual, "What is the hardness of tile T131?")
    assert "| Tile | Hardness |\n|---|---|\n| T131 | 1708 |" in answer.text
    assert answer.text.count("| T1") < 6


async def test_steps_come_whole(manual):
    answer = await ask(manual, "which port do I open when moving to another machine")
    assert STEPS in answer.text


async def test_a_fork_is_asked_about_until_the_member_has_said_which(manual):
    asked = await ask(manual, "where are the log files")
    assert (asked.outcome, set(asked.options)) == (Outcome.CLARIFY, {"Windows", "macOS", "Linux"})
    told = await ask(manual, "where are the log files", Turn("how do I install it on windows", "Unpack the archive."))
    assert told.outcome is not Outcome.CLARIFY
    assert told.sources[0].title.endswith("Windows")


async def test_a_reply_that_names_a_system_in_other_words_picks_it(manual):
    asked = await ask(manual, "where are the log files")
    answer = await ask(manual, "mac", Turn("where are the log files", asked.text, asked.query, asked.outcome))
    assert answer.sources[0].title.endswith("macOS")
    assert (await ask(manual, "where are the log files on android")).outcome is Outcome.PARTIAL


async def test_a_follow_up_keeps_its_plan_and_its_own_words(manual):
    assert (await ask(manual, "how many players can join")).outcome is Outcome.CLARIFY
    answer = await ask(
        manual, "and how many players?", Turn("What does the Guild plan cost?", "It is 19 dollars a month.")
    )
    assert answer.sources[0].title.endswith("Guild plan > Players")
    assert (await ask(manual, "how do ppl restore those", "how long are snapshots kept")).query.endswith(
        "how do ppl restore those"
    )


async def test_a_sure_reply_is_short_and_an_unsure_one_says_so(manual):
    sure = await ask(manual, "How do I take a snapshot?")
    assert sure.outcome is Outcome.ANSWERED
    assert len(sure.text) < 200
    unsure = await ask(manual, "tell me more", Turn("How do I take a snapshot?", sure.text, sure.query, sure.outcome))
    assert unsure.outcome is Outcome.PARTIAL
    assert unsure.text.startswith(manual.phrases("closest"))


@pytest.mark.parametrize("follow_up", ["why?", "how?", "and?", "why not?", "why is that?"])
@pytest.mark.parametrize("question", ["my world is slow", "Can players get a refund?", "Can I undo things?"])
async def test_a_bare_follow_up_to_a_failed_search_brings_up_no_other_sections(manual, question, follow_up):
    first = await ask(manual, question)
    assert first.outcome in (Outcome.PARTIAL, Outcome.UNKNOWN)
    history = [Turn(question, first.text)]
    for _ in range(2):
        answer = await ask(manual, follow_up, *history)
        assert {each.title for each in answer.sources} <= {each.title for each in first.sources}
        assert answer.outcome is Outcome.UNKNOWN or answer.text != history[-1].answer
        history.append(Turn(follow_up, answer.text))


async def test_a_translated_copy_is_not_cited_for_the_same_words(tmp_path):
    page = "# Ports\n\nOpen port 7777 in your firewall.\n"
    async with indexed(tmp_path, docs={"fr/ports.md": page, "ports.md": page, "az/ports.md": page}) as knowledge:
        assert [source.path for source in (await ask(knowledge, "Which port do I open?")).sources] == ["ports.md"]


ORCHARD = {
    "graft.md": "# Adding a grower\n\n## Sapling plan\n\nPass on the viewing link under Plot.\n\n"
    "## Grove plan\n\n1. Open Growers and press Add a grower.\n2. Type the grower's address.\n\n"
    "## Estate plan\n\nPut them in the Orchard group of your directory.\n",
    "reports.md": "# Crash reports\n\nThe helpdesk may want your crash report.\n\n"
    "## Windows\n\nThe report is in `C:\\Orchard\\crash`.\n\n## Linux\n\nThe report is in `/var/orchard/crash`.\n",
    "codes.md": "# Codes\n\n| Code | Meaning |\n|---|---|\n| OR-118 | A valve is stuck. |\n"
    "| OR-240 | The tank is dry. |\n| OR-241 | The tank is too warm. |\n",
    "settings.md": "# Settings\n\n| Name | Default |\n|---|---|\n| `soakMinutes` | 20 |\n| `frostGuardLevel` | 3 |\n"
    "| `pumpRestSeconds` | 45 |\n",
    "faults.md": "# Faults\n\n## No schedule\n\n### Symptom\n\n"
    "The pump fails with `pumpd.errors.ScheduleMissing: no table`.\n\n### Resolution\n\nRun `orchard replant`.\n",
    "picking.md": "# Picking\n\nBaskets are weighed at the gate, and receipts come on Fridays.\n",
}


@pytest.fixture(scope="module")
async def orchard(tmp_path_factory):
    async with indexed(tmp_path_factory.mktemp("orchard"), docs=ORCHARD) as knowledge:
        yield knowledge


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("how do i add a grower", {"Sapling plan", "Grove plan", "Estate plan"}),
        ("the helpdesk wants my crash report, where is it", {"Windows", "Linux"}),
    ],
)
async def test_every_branch_is_offered_though_one_or_their_introduction_leads(orchard, message, options):
    assert set((await ask(orchard, message)).options) == options


async def test_a_branch_that_one_members_history_chose_is_not_cached_for_another(orchard):
    told = await ask(orchard, "how do i add a new grower", Turn("when do receipts come on the estate plan", "Fridays."))
    assert "directory" in told.text
    assert (await ask(orchard, "how do i add a new grower")).outcome is Outcome.CLARIFY


async def test_a_system_that_the_member_denies_is_not_theirs(orchard):
    answer = await ask(orchard, "where is the crash report? im not on windows, im on linux")
    assert "/var/orchard" in answer.text and "C:" not in answer.text


@pytest.mark.parametrize(
    ("message", "row"),
    [
        ("OR-240", "tank is dry"),
        ("getting or241", "too warm"),
        ("keep getting OR 241", "too warm"),
        ("what is frostGuardLevel", "| 3 |"),
        ("default pump rest seconds?", "| 45 |"),
    ],
)
async def test_a_row_that_is_named_comes_alone(orchard, message, row):
    answer = await ask(orchard, message)
    assert answer.outcome is Outcome.ANSWERED
    assert row in answer.text and answer.text.count("\n|") == 3  # with the header and its rule


async def test_a_hyphenated_code_that_the_manual_lacks_is_declined(orchard):
    assert (await ask(orchard, "what does OR-242 mean")).outcome is Outcome.UNKNOWN


async def test_a_pasted_error_gets_the_resolution_before_its_own_symptom(orchard):
    answer = await ask(orchard, "pumpd.errors.ScheduleMissing: no table")
    assert answer.sources[0].title.endswith("Resolution") and "orchard replant" in answer.text


async def test_versions_are_a_fork_and_numbered_pages_are_not(tmp_path):
    docs = {f"kb-2040{number}-7.md": f"To rename a world, {way}." for number, way in enumerate(["press F2", "edit it"])}
    docs["upgrade.md"] = "# Upgrading\n\n## From 1.x\n\nExport, then upgrade.\n\n## From 2.x\n\nUpgrade in place.\n"
    async with indexed(tmp_path, docs=docs) as knowledge:
        assert set((await ask(knowledge, "how do I upgrade")).options) == {"From 1.x", "From 2.x"}
        assert "To rename a world" in (await ask(knowledge, "how do I rename a world")).text


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("what does OR-240 mean? also when do receipts come", Outcome.ANSWERED),
        ("what does OR-240 mean and when do receipts come", Outcome.ANSWERED),
        ("what does OR-240 mean? when do receipts come? who won the world cup?", Outcome.PARTIAL),
    ],
)
async def test_each_question_of_a_message_gets_its_answer_and_its_source(orchard, message, outcome):
    answer = await ask(orchard, message)
    assert answer.outcome is outcome
    assert "tank is dry" in answer.text and "**Picking** [2]\nBaskets" in answer.text
    assert [source.path for source in answer.sources] == ["codes.md", "picking.md"]


@pytest.mark.parametrize(
    "message", ["what is OR-240? how do i fix it?", "when are baskets weighed? when do receipts come?"]
)
async def test_questions_on_one_matter_get_one_answer(orchard, message):
    answer = await ask(orchard, message)
    assert answer.sources and "> " not in answer.text


@pytest.mark.parametrize("system", ["fedora", "my raspberry pi"])
async def test_a_distribution_picks_the_branch_for_linux(orchard, system):
    answer = await ask(orchard, f"where is the crash report on {system}")
    assert "/var/orchard" in answer.text and "C:" not in answer.text


async def test_named_versions_are_a_fork(tmp_path):
    page = (
        "# Taming wolves\n\n## Meadow (build 7.x)\n\nTo tame a wolf, feed it a bone.\n\n"
        "## Tundra (build 8.x)\n\nTo tame a wolf, play the flute.\n"
    )
    async with indexed(tmp_path, docs=ORCHARD | {"wolves.md": page}) as knowledge:
        assert (await ask(knowledge, "how do i tame a wolf")).outcome is Outcome.CLARIFY
        answer = await ask(knowledge, "how do i tame a wolf on tundra")
        assert "flute" in answer.text and "bone" not in answer.text


async def test_a_wording_that_is_attached_to_a_page_of_questions_still_leads_there(tmp_path):
    page = "# Gate\n\n**When does it open?**\nAt dawn.\n\n**Who has a key?**\nThe warden.\n"
    wording = SavedAnswer("1", "portcullis", path="gate.md", heading="Gate")
    async with indexed(tmp_path, docs=ORCHARD | {"gate.md": page}) as knowledge:
        assert "At dawn" in (await ask(knowledge, "portcullis?", saved=(wording,))).text
        assert "warden" not in (await ask(knowledge, "when does the gate open")).text


async def test_a_typo_in_a_rare_plural_is_mended(tmp_path):
    docs = ORCHARD | {"vines.md": "# Trellises\n\nTrellises are tied again in March.\n"}
    async with indexed(tmp_path, docs=docs) as knowledge:
        steps = dict((await ask(knowledge, "when are the trelilses tied")).trace.steps)
        assert "ranked: when are the trellises tied" in steps


@pytest.mark.parametrize("option", ["hailGuardLevel", "--soak-hours", "pump_wake_seconds"])
async def test_an_option_that_the_manual_lacks_gets_no_sure_answer(orchard, option):
    assert (await ask(orchard, f"what does {option} do")).outcome is not Outcome.ANSWERED


async def test_the_notes_of_one_release_are_no_sure_answer_about_another(manual):
    assert (await ask(manual, "can boats sink in 3.12")).outcome is Outcome.ANSWERED
    assert (await ask(manual, "can boats sink in 3.14")).outcome is Outcome.PARTIAL

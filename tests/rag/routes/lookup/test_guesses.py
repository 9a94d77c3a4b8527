"""A reading that rests on a guess is partial and says how it was read. Its plain twin stays exact."""

from rag import Turn
from tests.fakes.library import ask, indexed
from tests.fakes.lookups import bold, conversation

CONFIG = "\n[index]\nquestions = 0\n[cache]\nenabled = false\n"
DOCS = {
    "stage_log.csv": """Title,Play Director,Genre,Venue,Backup,Prize Fund,Seats,Booked On,Touring
Ashes,Marta,Drama,Barn,Mill,$100,80,2025-01-10,yes
Bells,Ivo,Comedy,Mill,Barn,$300,120,2025-02-11,no
Crows,Marta,Dark Comedy,Barn,Quay,$200,60,2025-03-12,no
Dunes,Ivo,Musical,Quay,Mill,$50,200,2025-04-13,yes
Embers,Marta,Drama,Mill,Quay,$75,90,2025-05-14,no
""",
    "shelter.csv": "Name,Species,Sex,Kennel\nRex,Dog,Male,East\nTib,Cat,Female,West\nPip,Rabbit,Female,East\n",
    "armoury.csv": "Squad,Weight,Qty\nArchers,60,40\nKnights,140,12\nScouts,55,25\n",
    "perks.csv": "Perk,Basic,Plus\nLocker,No,Yes\nGuests,1,4\nTowels,2,5\n",
    "rota.csv": "Early,Late\nPorter,Reach\nAda,ada@example.org\nBo,bo@example.org\n",
    "orchard.csv": "Left,Right\nTree,Girth\nOak,5\nElm,6\n",
}
# What the reply must own up to, and its result.
GUESSED = {
    "which 2 plays have the most seats?": ("“plays” to mean any row", "Dunes, Bells"),
    "which pets are in the East kennel?": ("“pets” to mean any row", "2, Rex, Pip"),
    "which gigs have over 100 seats?": ("“gigs” to mean any row", "2, Bells, Dunes"),
    "which girls are in the East kennel?": ("“girls” to mean any row", "2, Rex, Pip"),
    "titles with a prize over 150": ("“prize” to mean Prize Fund", "2, Bells, Crows"),
    "which director has the most seats?": ("“seats” to mean total Seats; per Play Director", "Ivo"),
    "list comedy titles": ("“comedy” to mean Genre = Comedy", "1, Bells"),
    "list the titles of Marka": ("“Marka” to mean Play Director: Marta", "3, Ashes, Crows, Embers"),
    "Quay titles with over 150 seats": ("to mean Venue = Quay; Seats > 150", "1, Dunes"),
    "titles that are not drama and touring": ("“and” to mean Genre ≠ Drama; Touring = yes", "1, Dunes"),
    "titles with over 100 seats and touring or drama": ("“or” to mean Seats > 100; Touring = yes or", "1, Dunes"),
    "which squad has the most units?": ("“units” to mean Qty", "Archers"),
    "the heaviest qty of the squads": ("“heaviest” to mean Qty", "Archers"),
    "who booked Ashes?": ("“who” to mean Booked On", "Ashes"),
    "list drama titles|what is the average of seats?": ("to mean average Seats; Genre = Drama", "85, 2, Ashes, Embers"),
    "list drama titles|what about touring?": ("to mean Genre = Drama; Touring = yes", "1, Ashes"),
    "how many rows are in the rota?": ("“Porter” is counted, but may be part of the header", "3, Porter, Ada, Bo"),
    "how many rows are in the orchard?": ("“Tree” is counted, but may be part of the header", "3, Tree, Oak, Elm"),
}
PLAIN = {
    "list all perks": "3, Locker, Guests, Towels",
    "which 2 titles have the most seats?": "Dunes, Bells",
    "titles with a prize fund over 150": "2, Bells, Crows",
    "which director has the highest total seats?": "Ivo",
    "list the titles of Mrata": "3, Ashes, Crows, Embers",
    "titles with venue Quay and over 150 seats": "1, Dunes",
    "titles that are touring or drama": "3, Ashes, Dunes, Embers",
    "when was Ashes booked?": "Ashes",
    "list drama titles|which has the most seats?": "Embers",
    "list drama titles|what about musical?": "1, Dunes",
    "list drama titles|only the touring ones": "1, Ashes",
}


async def test_every_kind_of_guess_is_partial_and_shown(tmp_path):
    async with indexed(tmp_path, CONFIG, DOCS) as knowledge:
        found = {}
        for question, (doubt, _) in GUESSED.items():
            answer = await conversation(knowledge, question)
            text = answer.text.replace("\\", "")
            found[question] = answer.outcome, doubt if doubt in text else text, bold(answer)
        assert found == {question: ("partial", *expected) for question, expected in GUESSED.items()}

        answers = {question: await conversation(knowledge, question) for question in PLAIN}
        assert {question: (each.outcome, bold(each)) for question, each in answers.items()} == {
            question: ("answered", result) for question, result in PLAIN.items()
        }

        unread = Turn("which drama gigs sold well?", "Ashes did.")
        assert (await ask(knowledge, "how many seats is that in total?", unread)).outcome == "partial"

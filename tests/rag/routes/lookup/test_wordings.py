"""What people ask of a table, and what must never be stated as exact."""

import json

from tests.fakes.library import ask, indexed
from tests.fakes.lookups import bold, conversation

DOCS = {
    "cabins.csv": """Cabin,Valley,Beds,Price,Area,Built,Pet free,Extras,Discount,Bookings
Pine,Upper,2,$80,300 ft,2019-03-14,yes,"sauna, wifi",5%,12
Pine Lodge,Upper,6,$210,900 ft,2021-07-01,no,wifi,,30
Birch,Lower,4,$120,500 ft,2016-11-21,no,"grill, sauna",15%,7
Alder,Lower,4,$95,450 ft,2023-02-06,yes,grill,,unknown
Rowan,Lower,8,$300,1200 ft,2023-09-18,no,"wifi, grill",20%,21
""",
    "towels.csv": "Shade,Size,Quantity\nWhite,S,10\nWhite,L,25\nGrey,S,4\nWhite,M,1\n",
    "lakes.csv": """Lake,Shore,Swimming allowed,Boats,Hazards,Depth (m),Record,Surveyed,Opens,Closes,Map version
Tarn,Stony,Yes,Yes,None,4,24:31,2024-06-01,07:00,19:00,1.9
Mere,Sandy,No,Partial,"weed, algae",12,1:02:10,2024-06-03,09:30,17:00,1.10
Loch,Stony,No,No,algae,40,12:05,2024-06-09,18:00,22:00,1.2
Llyn,Sandy,Yes,Yes,None,9,58:00,2024-06-12,06:00,12:00,2.0
""",
    "anglers.csv": "Pos,Angler,W,L,Pts\n1,Ines,9,1,27\n2,Otto,6,4,18\n3,Ravi,2,8,6\n",
    "gear.csv": """Name,Parts,Mass,RRP,Sold
Reel 450,"Spool, Crank",3,$20,2023-11-02
Line,Spool,1,$4,2024-01-20
Rod,"Line, Crank",5,$45,2024-03-09
""",
    "bait.csv": "Bait,In stock,Tins\nWorms,yes,5\nCorn,no,7\n",
    "tips.csv": "Tipper,Amount\nUma,$5\nVic,$8\nUma,$6\nUma,$1\n",
    "keys.md": "# Keys\n\nCollect the key from the warden's hut before six.",
}
CONFIG = "\n[index]\nquestions = 0\n[cache]\nenabled = false\n"

EXACT = {
    "average price of cabins": "$161, 5",
    "how many beds are there in the Lower valley in total?": "16, 3, Birch, Alder, Rowan",
    "top 2 cabins by price": "Rowan, Pine Lodge",
    "second cheapest cabin": "Alder",
    "total price of the 2 cheapest cabins": "$175, 2, Pine, Alder",
    "cabins between $90 and $120": "2, Birch, Alder",
    "cabins with a discount over 10%": "2, Birch, Rowan",
    "cabins with no discount": "2, Pine Lodge, Alder",
    "cabins larger than 200 m": "2, Pine Lodge, Rowan",
    "for each valley, what is the cheapest cabin?": "Alder, Pine",
    "which valley has the most cabins?": "Lower",
    "which valley has the highest average beds?": "Lower",
    "which valleys have more than 2 cabins?": "1, Lower",
    "what is the most common extra for cabins with 4 beds?": "grill",
    "cabins built before 2020": "2, Pine, Birch",
    "cabins built in February 2023": "1, Alder",
    "cabins built by 2019": "2, Pine, Birch",
    "cabins with max 4 beds": "3, Pine, Birch, Alder",
    "which cabins only have wifi?": "1, Pine Lodge",
    "cabins with 4 beds and under $100": "1, Alder",
    "cabins with 2 or 8 beds": "2, Pine, Rowan",
    "were more cabins built in 2019 or 2023?": "2023, 2019",
    "how many Upper and how many Lower cabins?": "2, Lower, Upper",
    "which cabins cost less than Rowan but more than Birch?": "1, Pine Lodge",
    "newest cabin": "Rowan",
    "cabins without a sauna": "3, Pine Lodge, Alder, Rowan",
    "cabins with wifi and a grill": "1, Rowan",
    "list all pine cabins": "2, Pine, Pine Lodge",
    "which cabins cost more than Birch?": "2, Pine Lodge, Rowan",
    "is Birch cheaper than Alder?": "$25, Alder, Birch",
    "cabins in the same valley as Pine Lodge with under 3 beds": "1, Pine",
    "what percentage of cabins are pet free?": "40%, 2, Pine, Alder",
    "how many white towels do we have?": "36, 3, White, White, White",
    "list cabins in the Upper valley|which has the most beds?": "Pine Lodge",
    "cabins with a grill|which is the cheapest?|and the most expensive?": "Rowan",
    "3 cheapest cabins|which of them has the most beds?": "Birch, Alder",
    "cabins with a grill|how many cabins are in the Upper valley?": "2, Pine, Pine Lodge",
    "lakes where swimming is not allowed under 20 m": "1, Mere",
    "lakes where swimming is banned": "2, Mere, Loch",
    "lakes where swimming is not permitted": "2, Mere, Loch",
    "lakes where swimming is not forbidden": "2, Tarn, Llyn",
    "algae free lakes": "2, Tarn, Llyn",
    "lakes with no hazards": "2, Tarn, Llyn",
    "lakes with boats": "2, Tarn, Llyn",
    "yo hw many stony lakes r there lol": "2, Tarn, Loch",
    "avrage dpth of lakes w boats": "6.5 m, 2, Tarn, Llyn",
    "lakes with a record under 30:00": "2, Tarn, Loch",
    "lakes surveyed at the weekend": "2, Tarn, Loch",
    "lakes with map version 1.9 or newer": "3, Tarn, Mere, Llyn",
    "lakes from deepest to shallowest": "4, Loch, Mere, Llyn, Tarn",
    "which angler has the most losses?": "Ravi",
    "which angler is 2nd?": "1, Otto",
    "anglers with wins and losses over 3": "1, Otto",
    "what is the mass of the 450?": "Reel 450",
    "what uses Line?": "1, Rod",
    "gear that is cheaper than Rod": "2, Reel 450, Line",
    "gear sold before March": "2, Reel 450, Line",
    "which bait is sold out?": "1, Corn",
    "non stony lakes": "2, Mere, Llyn",
    "how much did Uma give?": "$12, 3, Uma, Uma, Uma",
}
DOUBTFUL = {
    "depth per shore": "“depth” to mean total Depth (m); average Depth (m); per Shore",
    "lakes deeper than 20 m and shallower than 5 m": "filters on Depth",
    "which cabins can I get for $100?": "Price ≤ 100",
    "lakes in the morning": "“morning” to mean Opens",
    "which of those cabins have wifi?": "could not apply “those”",
    "lakes without boats": "Boats = No",
    "total tins of bait in units": "**12**",
    "who tipped the most?": "**Uma** · total Amount: $12",
    "cheapest lakeside cabin": "could not apply “lakeside”",
    "which cabin has the most bookings?": "“unknown” could not be compared",
    "cabins older than 5 years": "I took “5” to mean Built",
    "which cabin has the most beds and area combined?": "could not apply “combined”",
    "cabins with pets": "I took “pets” to mean Pet free",
    "cabins with a barbecue": "I took “barbecue” to mean Extras: grill",
    "cabins built after 01/02/2020": "I took “01/02/2020” to mean",
}


async def test_a_result_is_exact_or_says_why_not(tmp_path):
    async with indexed(tmp_path, CONFIG, DOCS) as knowledge:
        answers = {question: await conversation(knowledge, question) for question in (*EXACT, *DOUBTFUL)}
        assert {each: (answers[each].outcome, bold(answers[each])) for each in EXACT} == {
            question: ("answered", result) for question, result in EXACT.items()
        }
        for question, doubt in DOUBTFUL.items():
            assert answers[question].outcome == "partial" and doubt in answers[question].text, answers[question].text
        assert answers["which cabins cost more than Birch?"].text.endswith("Filters: Price > $120 (Birch)")

        declined = await ask(knowledge, "Which cabins beat Birch on warmth, quiet, views, charm or mosquito levels?")
        assert declined.outcome == "unknown" and "Cabin, Valley, Beds" in declined.text
        assert (await ask(knowledge, "Which valley has no sauna cabins?")).outcome == "unknown"
        assert (await ask(knowledge, "Where do I collect the key?")).sources[0].path == "keys.md"


async def test_the_planner_has_the_same_query(tmp_path, scripted):
    question = "which cabins fit a crowd of twenty people?"
    lookups = {
        "Lower": {"compute": [{"function": "sum", "column": "Beds"}], "per": "Valley", "order": {"limit": 1}},
        "2, Pine Lodge, Rowan": {"where": [{"columns": ["Price"], "op": ">", "row": "Birch"}]},
        "2, Pine, Birch": {"where": [{"columns": ["Extras"], "op": "contains", "values": ["sauna"]}]},
        "2, Birch, Rowan": {
            "where": [{"columns": ["Built"], "values": ["2016"], "or": {"columns": ["Beds"], "values": [8]}}]
        },
    }
    async with indexed(tmp_path, scripted.config + CONFIG, DOCS) as knowledge:
        for result, lookup in lookups.items():
            scripted.plan = json.dumps({"query": question, "confidence": 0.9, "lookup": {"table": "cabins", **lookup}})
            assert bold(await ask(knowledge, question)) == result

        by_text = {"table": "cabins", "where": [{"columns": ["Valley"], "op": "<", "row": "Birch"}]}
        scripted.plan = json.dumps({"query": question, "confidence": 0.9, "lookup": by_text})
        assert "Valley <" not in (await ask(knowledge, question)).text

        both = [{"columns": ["Valley"], "op": op, "values": ["Upper"]} for op in ("=", "!=")]
        scripted.plan = json.dumps({"query": question, "confidence": 0.9, "lookup": {"table": "cabins", "where": both}})
        answer = await ask(knowledge, question)
        assert answer.outcome == "partial" and "filters on Valley rule each other out" in answer.text

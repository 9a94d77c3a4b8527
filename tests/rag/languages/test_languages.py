import pytest

from rag import DocentError, Question, Turn
from rag.languages.detect import detect_language, member_language
from rag.languages.language import load_language
from rag.models.catalog import MULTILINGUAL_EMBEDDER, reranker_for
from rag.models.registry import Models
from tests.fakes.library import ask, indexed

KNOWLEDGE = {
    "pt": (
        [
            "O fornecimento máximo é de 84 milhões de moedas.",
            "As faturas são enviadas por e-mail no primeiro dia do mês.",
        ],
        "Quando recebo a fatura?",
    ),
    "ru": (
        ["Максимальная эмиссия составляет 84 миллиона монет.", "Счета отправляются по почте в первый день месяца."],
        "Когда отправляют счёт?",
    ),
    "zh": (["最大供应量是8400万枚。", "发票在每个月的第一天通过电子邮件发送。"], "什么时候发送发票？"),
}


@pytest.mark.parametrize("code", KNOWLEDGE)
async def test_a_knowledge_base_in_another_language_works_by_default(tmp_path, code):
    texts, question = KNOWLEDGE[code]
    async with indexed(tmp_path, docs={f"{number}.md": text for number, text in enumerate(texts)}) as knowledge:
        answer = await ask(knowledge, question)
    assert texts[1] in answer.text and answer.outcome == "answered" and answer.language == code
    assert reranker_for(knowledge.settings, code) is None


async def test_members_may_speak_another_language_than_the_docs(tmp_path):
    async with indexed(tmp_path, 'language = "pt-BR"\n[words]\nthanks = ["supimpa"]') as knowledge:
        assert (await ask(knowledge, "Quando as faturas são enviadas?")).sources[0].title == "Billing > Invoices"
        assert (await ask(knowledge, "supimpa!")).outcome == "thanks"


@pytest.mark.parametrize(
    ("samples", "code"),
    [
        (["MWEB enables confidential transactions", "Reseat ribbon J7"], "en"),
        (["Die Rechnungen werden am ersten Tag des Monats mit der Post verschickt."], "de"),
        (["Las facturas se envían el primer día de cada mes y se pagan con tarjeta."], "es"),
        (["使用 docker run 命令安装服务", "The licence is in the file."], "zh"),
        (["Faktury wysyłamy pierwszego dnia miesiąca pocztą elektroniczną. " * 40], "pl"),
        (
            [
                "Ilse Brandt Lower Meadow",
                "Piet Vandersteen North Gate",
                "Ana Sousa Lower Meadow",
                "Hans Gerber Mill End",
            ],
            "en",
        ),
    ],
)
def test_detection(samples, code):
    assert detect_language(samples) == code


CAMPSITE = {
    "dogs.md": "# Dogs\n\nDogs are welcome if they are kept on a lead. They may not go into the lake.",
    "fires.md": "# Fires\n\nOpen fires are forbidden. Gas stoves are fine on the gravel pitches.",
    "showers.md": "# Showers\n\nThe showers have hot water from six in the morning until ten at night.",
    "gate.md": "# The gate\n\n## G4107\n\nThe barrier is shut for the night. Ring the bell.",
    "refunds.md": "# Cancelling\n\nCancel a booking a week ahead, and you get all of your money back.",
}


@pytest.fixture(scope="module")
async def campsite(tmp_path_factory):
    async with indexed(tmp_path_factory.mktemp("campsite"), docs=CAMPSITE) as knowledge:
        yield knowledge


@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("me devuelven el dinero si anulo la reserva?", "refunds.md"),
        ("Darf ich meinen Hund mitbringen?", "dogs.md"),
        ("до скольки в душе есть горячая вода", "showers.md"),
        ("可以生火吗？", "fires.md"),
    ],
)
async def test_a_question_in_another_language_finds_its_answer_in_english_documents(campsite, question, page):
    answer = await campsite.ask(question)
    assert answer.outcome in ("answered", "partial") and answer.sources[0].path == page


@pytest.mark.parametrize(
    ("question", "code"),
    [("¿Quién ganó el último mundial de fútbol?", "es"), ("Как обновить драйвер видеокарты?", "ru")],
)
async def test_what_the_documents_lack_is_declined_in_the_members_language(campsite, question, code):
    answer = await campsite.ask(question)
    assert (answer.outcome, answer.text) == ("unknown", load_language(code).phrases["unknown"])
    assert campsite.phrases_for(answer)("sources") == load_language(code).phrases["sources"]


async def test_one_members_language_does_not_reach_another_through_the_cache(campsite):
    spanish = (Turn("¿Hasta qué hora hay agua caliente en las duchas?", "Hasta las diez."),)
    first = await campsite.ask(Question("Kubernetes ingress TLS?", spanish))
    second = await campsite.ask("Kubernetes ingress TLS?")
    assert [first.text, second.text] == [load_language(code).phrases["unknown"] for code in ("es", "en")]


@pytest.mark.parametrize(("text", "code"), [("hola", "es"), ("привет!", "ru"), ("hello", "en"), ("moin", "en")])
async def test_a_greeting_is_returned_in_its_language_if_there_are_phrases_in_it(campsite, text, code):
    assert (await campsite.ask(text)).text == load_language(code).phrases["greeting"]


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (["¿Cómo cambio la contraseña de mi cuenta?", "ok", "docker?"], "es"),
        (["¿Cómo cambio la contraseña de mi cuenta?", "And where do I find the settings page?"], "en"),
        (["How do I change my password?", "muchas gracias"], "en"),
        (["I get this when I log in.\nDas Passwort ist leider nicht mehr gültig."], "en"),
        (["what does `Файл не найден на диске` mean"], "en"),
        (["как настроить nginx reverse proxy для docker compose"], "ru"),
        (["Где это исправить?\n```\nError: the file could not be found in the folder\n```"], "ru"),
    ],
)
def test_a_short_or_mixed_message_keeps_the_language(messages, code):
    assert member_language(messages, "en") == code


@pytest.mark.parametrize("reply", ["2", "2.", "On a Saturday or a Sunday"])
async def test_picking_an_option_keeps_the_language_of_the_question(campsite, reply):
    options = "Что именно вы имеете в виду?\n\n1. On working days\n2. On a Saturday or a Sunday"
    answer = await campsite.ask(Question(reply, (Turn("до скольки в душе есть горячая вода", options),)))
    assert answer.language == "ru" and answer.sources[0].path == "showers.md"


async def test_a_bare_number_goes_on_in_the_language_before(campsite):
    before = Turn("¿Hay agua caliente en las duchas en 2025?", "Sí.")
    assert (await campsite.ask(Question("2026?", (before,)))).sources[0].path == "showers.md"


@pytest.mark.parametrize("before", ["Is there hot water in the showers?", "¿Hay agua caliente en las duchas?"])
@pytest.mark.parametrize("message", ["G4107", "g4107?", "error G4107"])
async def test_a_code_that_the_documents_have_starts_a_new_subject(campsite, before, message):
    answer = await campsite.ask(Question(message, (Turn(before, (await campsite.ask(before)).text),)))
    assert answer.sources[0].path == "gate.md"


async def test_without_the_multilingual_model_a_question_is_still_searched_for(tmp_path, monkeypatch):
    load = Models.embedder

    async def offline(self, name):
        if name == MULTILINGUAL_EMBEDDER:
            raise DocentError("Could not download it.")
        return await load(self, name)

    monkeypatch.setattr(Models, "embedder", offline)
    async with indexed(tmp_path, docs=CAMPSITE) as knowledge:
        assert (await knowledge.ask("Can I bring my dog?")).sources[0].path == "dogs.md"
        assert (await knowledge.ask("¿Dónde puedo usar las gas stoves?")).retrieved[0] == "fires.md"

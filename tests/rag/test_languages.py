import pytest

from rag.languages.detect import detect_language
from rag.models.catalog import reranker_for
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
        assert knowledge._resources.locale.language.code == code
    assert texts[1] in answer.text and answer.outcome == "answered"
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
        (["Faktury wysyłamy pierwszego dnia miesiąca pocztą elektroniczną. " * 40], "und"),
    ],
)
def test_detection(samples, code):
    assert detect_language(samples) == code

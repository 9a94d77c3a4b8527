import re
from importlib.resources import files

import pytest

from rag import Outcome, Turn
from rag.languages.guards import conflict
from rag.languages.language import load_language
from rag.languages.small_talk import SmallTalk
from rag.understand.rewrite import FollowUpKind, rewrite

NAMES = {file.name for file in files("rag.languages").iterdir()} - {"common.toml"}
SHIPPED = sorted(name.removesuffix(".toml") for name in NAMES if name.endswith(".toml"))
BEFORE = {
    "pt": "Como instalar o Docker no Linux?",
    "es": "¿Cómo instalo Docker en Linux?",
    "ru": "Как установить Docker на Linux?",
    "zh": "如何在 Linux 上安装 Docker？",
}


def follow_up(code, message, before=None):
    return rewrite(message, [Turn(before or BEFORE[code], "")], load_language(code))


@pytest.mark.parametrize("code", SHIPPED)
def test_every_phrase_is_there_with_the_same_placeholders(code):
    def placeholders(language):
        # A command's help is in English in its declaration, so only translations have "about_" phrases.
        phrases = {name: text for name, text in language.phrases.items() if not name.startswith("about_")}
        return {name: set(re.findall(r"\{\w+\}", text)) for name, text in phrases.items()}

    assert placeholders(load_language(code)) == placeholders(load_language("en"))


@pytest.mark.parametrize(
    ("code", "greeting", "thanks"),
    [
        ("pt", "Oi, pessoal, tudo bem?", "Muito obrigada pela ajuda!"),
        ("es", "¡Hola a todos! ¿Qué tal?", "Muchas gracias por tu ayuda"),
        ("ru", "Всем добрый день!", "Большое спасибо за помощь"),
        ("zh", "你好呀！", "非常感谢你的帮助"),
    ],
)
def test_small_talk_unless_a_question_follows(code, greeting, thanks):
    classify = SmallTalk([load_language(code), load_language("common")]).classify
    assert classify(greeting) is Outcome.GREETING
    assert classify(thanks) is Outcome.THANKS
    assert classify(f"{greeting} {BEFORE[code]}") is None


@pytest.mark.parametrize(
    ("code", "message", "query"),
    [
        ("pt", "E no Windows?", "Como instalar o Docker no Windows?"),
        ("es", "¿Y en Windows?", "¿Cómo instalo Docker en Windows?"),
        ("ru", "А на Windows?", "Как установить Docker на Windows?"),
        ("zh", "那在 Windows 上呢？", "如何在 Windows 上安装 Docker？"),
    ],
)
def test_an_ellipsis_is_filled(code, message, query):
    result = follow_up(code, message)
    assert (result.query, result.kind) == (query, FollowUpKind.RESOLVED)


def test_a_bare_name_in_chinese_could_replace_either_name_so_both_stay():
    result = follow_up("zh", "那 Windows 呢？")
    assert result.kind is FollowUpKind.UNSURE and "Docker" in result.query and "Windows" in result.query


def test_a_year_is_found_between_chinese_characters():
    assert follow_up("zh", "那2026年呢？", "公司2025年的收入是多少？").query.startswith("公司2026年的收入")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("pt", "Como atualizo ele?"),
        ("es", "¿Cómo lo actualizo?"),
        ("ru", "Как его обновить?"),
        ("zh", "怎么升级它？"),
        ("zh", "那个怎么升级？"),
    ],
)
def test_a_pronoun_takes_the_topic(code, message):
    result = follow_up(code, message)
    assert result.kind is FollowUpKind.RESOLVED and "Docker" in result.query


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("pt", "É possível pausar webhooks?"),
        ("pt", "Onde está a chave do webhook?"),
        ("es", "¿Dónde está la clave del webhook?"),
        ("ru", "Как проверить подпись вебхука?"),
        ("zh", "如何验证回调的签名？"),
        ("zh", "怎么重置密码呢？"),
        ("zh", "有其他付款方式吗？"),
    ],
)
def test_a_complete_question_is_left_alone(code, message):
    result = follow_up(code, message)
    assert (result.query, result.kind) == (message, FollowUpKind.NONE)


@pytest.mark.parametrize(
    ("code", "first", "second", "reason"),
    [
        ("pt", "Por que o bot responde?", "Por que o bot não responde?", "negation"),
        ("pt", "Como abrir um chamado?", "Como fechar um chamado?", "opposite"),
        ("pt", "Converter CSV para JSON", "Converter JSON para CSV", "direction"),
        ("pt", "Como apagar a conta?", "Como posso excluir minha conta?", None),
        ("es", "¿Por qué responde el bot?", "¿Por qué no responde el bot?", "negation"),
        ("es", "¿Cómo activo la caché?", "¿Cómo desactivo la caché?", "opposite"),
        ("es", "Convertir de CSV a JSON", "Convertir de JSON a CSV", "direction"),
        ("es", "¿Cómo borro la cuenta?", "¿Cómo puedo eliminar mi cuenta?", None),
        ("ru", "Почему бот отвечает?", "Почему бот не отвечает?", "negation"),
        ("ru", "Как включить кэш?", "Как отключить кэш?", "opposite"),
        ("ru", "Перевести из CSV в JSON", "Перевести из JSON в CSV", "direction"),
        ("ru", "Как удалить аккаунт?", "Как мне удалить свой аккаунт?", None),
        ("zh", "机器人为什么回复？", "机器人为什么不回复？", "negation"),
        ("zh", "如何导入数据？", "如何导出数据？", "opposite"),
        ("zh", "如何把 CSV 转换为 JSON？", "如何把 JSON 转换为 CSV？", "direction"),
        ("zh", "可以建两个账号吗？", "可以建三个账号吗？", "number"),
        ("zh", "发票什么时候发送？", "发票为什么发送？", "question"),
        ("zh", "如何导入数据？", "请问怎么导入数据？", None),
    ],
)
def test_guards_tell_look_alikes_apart(code, first, second, reason):
    assert conflict(first, second, load_language(code)) == reason

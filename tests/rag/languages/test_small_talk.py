import pytest

from rag import Outcome
from rag.languages.language import load_language
from rag.languages.small_talk import SmallTalk


@pytest.fixture(scope="module")
def classify():
    return SmallTalk([load_language("en"), load_language("common")]).classify


@pytest.mark.parametrize(
    "text",
    [
        "Hi!",
        "heyyyy",
        "hlelo",
        "Good mornig everyone",
        "hey, how are you?",
        "👋",
        "hi <:wave:123>",
        "¡Hola!",
        "Привет всем",
        "你好",
        "Bom dia",
        "नमस्ते",
        "مرحباً",
        "こんにちは",
        "안녕하세요",
        "Günaydın",
        "Xin chào",
        "Cześć",
    ],
)
def test_greetings(classify, text):
    assert classify(text) is Outcome.GREETING


@pytest.mark.parametrize(
    "text",
    [
        "thx",
        "thnaks a lot",
        "hi, thank youuu 🙏",
        "👍",
        "perfect, that worked",
        "Muchas gracias",
        "Спасибо большое",
        "谢谢你",
        "Merci beaucoup",
        "Danke schön",
        "Teşekkürler",
        "terima kasih",
        "धन्यवाद",
        "شكراً",
        "ありがとうございます",
        "감사합니다",
        "Дякую",
        "Dziękuję",
        "Cảm ơn bạn",
    ],
)
def test_thanks(classify, text):
    assert classify(text) is Outcome.THANKS


@pytest.mark.parametrize(
    "text",
    [
        "supply?",
        "What's new?",
        "and the evening?",
        "which wallet?",
        "thanks, but how do I undo it?",
        "not helpful",
        "hi, how do I install it?",
        "my transaction history",
        "thanks, is that all",
        "thanks, I have a question",
        "thanks, it still fails",
        "hello world",
        "hola, ¿cómo lo instalo?",
        "你好，怎么安装",
        "谢谢？",
        "👍?",
        "👎",
        "",
        "?",
    ],
)
def test_a_message_that_asks_or_reports_is_not_small_talk(classify, text):
    assert classify(text) is None


@pytest.mark.parametrize("text", ["value", "tanks", "hell", "indented", "too", "god job", "gracefully", "slave"])
def test_real_words_are_not_taken_for_typos(classify, text):
    assert classify(text) is None

import base64
import json
import random
import string

import pytest
from mnemonic import Mnemonic

from rag.text import REDACTED, redact
from rag.text.redaction import redact_document
from tests.fakes.cost import cpu_seconds

BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


TOKEN, HEX, DIGEST = made_up(36), made_up(32, "0123456789abcdef"), made_up(64, "0123456789abcdef")
BEGIN, END = (f"-----{edge} EC PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("value", [TOKEN, HEX, made_up(20) + "/+" + made_up(18)])
@pytest.mark.parametrize(
    "form",
    [
        "export STORAGE_SECRET_ACCESS_KEY={} fails",
        "SESSION_SECRET   =  '{}'",
        "**API key:** `{}`",
        '{{"clientSecret": "{}", "retries": 3}}',
        "run it with --api-key {} --verbose",
        "The token for our bot is {}. Why 401?",
        "here is my key\n```\n{}\n```",
        "curl -H 'Authorization: Basic {}' localhost",
        "GET /v1/items?access_token={}&page=2",
        "is {} my private key?",
        "token: ||{}||",
        "мой токен {}",
        "我的密钥是{}为什么不行",
    ],
)
def test_a_labelled_secret_goes_and_the_rest_stays(form, value):
    assert redact(form.format(value)) == form.format(REDACTED)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("my password is {}, is that why?", "otter77"),
        ("my password is {}", "sunshine"),
        ("Hi, my wifi password was {} but it fails", "Marmalade"),
        ("username: ann\npassword: {}", "walrus"),
        ("login: bob / {}", "pass123"),
        ("my creds are ann@example.org:{}, why 401?", "Otter77!x"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("MYSQL_ROOT_PASSWORD: {}", "swordfish"),
        ("define('SMTP_PASSWORD', '{}');", "otter77"),
        ("docker login -u ann -p {} example.org", "swordfish"),
        ("user ann pass {}", "otter77"),
        ("git pull https://{}@example.org/a", TOKEN),
        ('password = "{}"', "four plain words together"),
        ("Server=db;Password={};Pooling=true", "Ot!er#77"),
        ("<password>{}</password>", "swordfish"),
        ("login: ann\npassword:\n{}", "Otter2031"),
        ("redis://:{}@cache:6379", "p@ss77word"),
        ("curl -u ann:{} localhost", "otter77"),
        ("mysql -u root -p{} shop", "otter77"),
        ("SECRET_KEY = '{}'", "k2(#v!x9^q@7m&z_4$w+8r)p"),
        ("private key of my wallet {}", DIGEST),
        ("my secret key is {}", made_up(88, BASE58)),
        ("id.json has {}", str(list(range(100, 164)))),
        ("it prints {}", "npm" + "_" + TOKEN),
        ("/bot{}/getMe", "81234567" + ":" + TOKEN),
        ("{}\n\nWhy is it refused?", f"{BEGIN}\n{made_up(64)}\n{made_up(9)}"),
        ('"{}\\n", and more', f"{BEGIN}\\n{made_up(64)}\\n{END}"),
    ],
)
def test_passwords_and_keys(form, value):
    assert redact(form.format(value)) == form.format(REDACTED)
    assert redact(form.format(REDACTED)) == form.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "Use mysql://user:password@localhost/shop or amqp://guest:guest@rabbit or redis://:${PASS}@cache",
        f"The keyboard driver's download gives {DIGEST}",
        f"My key stopped working after commit {HEX}",
        f"Since build {HEX}, the token expires early",
        f"My public key is {TOKEN}",
        f"token_id: {HEX}, cache key: {HEX}",
        f"Is this the right token: 0x{DIGEST[:40]}? Or is the token {made_up(44, BASE58)}?",
        f"The token guide is at https://example.org/d/{TOKEN}/view",
        "My password is incorrect, it says. Password: required. The password is SHA256-hashed.",
        "API_KEY=<your-key> TOKEN=${BOT_TOKEN} PASSWORD=changeme SECRET=YOUR_SECRET_HERE_123",
        'token = os.environ["BOT_TOKEN_2"]; connect(password=password)',
        "The token raises InvalidAuthenticationTokenV2Exception",
        "ssh_key: /home/ann/.ssh/id_ed25519, max_tokens=4096, key: feature_flags_v2_enabled",
        "Authorization: Bearer YOUR_TOKEN, with ghp" + "_" + "X" * 36,
        f"My file starts with {BEGIN} and is refused. Must it end in {END}?",
        "The day pass is 20euros. I forgot password Windows10",
        "my password is wrong",
        "My password is not working, my password is too short, and my password was rejected.",
        "my password is expired. My password is correct but my old password is invalid, so my password is useless",
        "my password is case sensitive and my password is somewhere in my notes",
        "username: fine, password: incorrect",
        "Login: Google / OAuth2, user: ann / 2031-05-06, login: https://example.org/v2, login: app / v2.10.1",
        "docker run -u 1000:1000 image",
        "12:00 error\n" * 20,
    ],
)
def test_ordinary_text_stays_whole(text):
    assert redact(text) == text


PHRASE = Mnemonic("english").to_mnemonic(random.Random(5).randbytes(16))
ANIMALS = "zebra cat dog lion tiger horse rabbit monkey snake eagle fox wolf"


def web_token(**claims):
    parts = (base64.urlsafe_b64encode(json.dumps(each).encode()).decode() for each in ({"alg": "HS256"}, claims))
    return ".".join(each.rstrip("=") for each in (*parts, made_up(43)))


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("The treasury's words are `{}`.", PHRASE),
        ("## Our recovery words\n\nIt is: 1. {}", "\n2. ".join(ANIMALS.split())),
        ("Its key is {}.", str(list(random.Random(1).randbytes(64)))),
        ("Call it with {}.", web_token(role="service_role")),
        ("Authorization: Bearer {}", web_token(sub="ann", exp=10**11)),
        ("Set API_KEY={} and restart.", "sk-" + "proj-" + made_up(80)),
        ("a\\_b {} c\\_d", "ghp" + "\\_" + TOKEN),
        ("The bot runs as `{}`.", "81930467" + ":" + TOKEN),
        ("## Example\n\n```\nBOT={}\n```", "81930467" + ":" + TOKEN),
        ("## Example\n\n```\nAuthorization: Bearer {}\n```", "sk-" + TOKEN),
        ("The id is {}.", "AKIA" + "QWZRTPLMKJHGVBNX"),
        ("export MAILER_SECRET='{}'", HEX),
        ("postgres://app:{}@db/shop", made_up(24)),
        ("```\n{}\n```", f"{BEGIN}\n{made_up(64)}\n{END}"),
    ],
)
def test_a_real_key_leaves_a_document(form, value):
    assert redact_document(form.format(value)) == form.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY=sk-" + "proj-abcdefghijklmnop1234567890ABCD or API_KEY=a1b2c3d4e5f6a7b8c9d0e1f2",
        f"**Example response**\n\n```\nbot: 81930467:{TOKEN}\n```\nAPP_SECRET = 'sdf87sd6f87wer6w8e7r6x'",
        "BOT_TOKEN=your-bot-token-goes-right-here, DB_PASSWORD=correct-horse-battery-staple",
        f"We have: {ANIMALS}.",
        "Seed phrases use these: " + " ".join(Mnemonic("english").wordlist),
        "Seed safety tip. Never share seed phrase, never send photo. Staff will never ask. Report fake support.",
        "A seed for tests: " + "abandon " * 11 + "about",
        f"{web_token(sub='ann', exp=10**9)} {web_token(sub='1234567890')} {web_token(role='anon')}",
        f"bytes = {list(range(100, 164))}",
        "123456789" + ":ABCdefGHIjklMNOpqrSTUvwxYZ0123456789",
        f"{BEGIN}\nMIIEvQIBADANBgkqhkiG9w0BAQ...\n{END}",
        f'{{"access_token": "{TOKEN}"}} STRIPE_PUBLIC_API_KEY={TOKEN} TOKEN=0x{DIGEST[:40]}',
        "Log in with admin / admin123. The default password is otter77: postgres://app:otter77@db/shop",
    ],
)
def test_a_documents_examples_stay_whole(text):
    assert redact_document(text) == text


def cost(text):
    return cpu_seconds(lambda: (redact(text), redact_document(text)))


@pytest.mark.parametrize(
    "piece",
    [
        "login: a",
        "user a ",
        "A_TOKEN=",
        "PRIVATE KEY ",
        BEGIN,
        "key=",
        'pw:"',
        "a://b:",
        "eyJ-",
        "sk-",
        "hvs.",
        "[1,",
        " ",
        "A",
        f"key {TOKEN} ",
    ],
)
def test_cost_is_in_step_with_length(piece):
    short, long = ("-----BEGIN " + piece * (size // len(piece)) for size in (5_000, 80_000))
    assert cost(long) < 80 * cost(short) + 0.05  # in step it is 16 times, and squared 256

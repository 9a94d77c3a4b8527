"""A Bot API server on loopback that enforces Telegram's rules, for the real python-telegram-bot to talk to.

Tests play the people (`user`, `group`, `say`, `document`, `photo`, `press`) and read what the bot did
(`chat.sent`, `chat.files`, `calls`, `pings`).
To support another Bot API method, add a `_api_<method>` that takes its parameters and returns its result.
"""

import asyncio
import inspect
import itertools
import json
import mimetypes
import re
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from aiohttp import web

TOKEN = "4242:AAE-stand-in_token_0123456789abcdef"
BOT = {"id": 4242, "is_bot": True, "first_name": "Docent", "username": "docent_bot"}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}

_STRING_PARAMETERS = {"text", "action", "callback_query_id", "file_id"}  # the rest are JSON
_CODE = {"code", "pre"}
_DETECTED = {"mention": r"(?<!\w)@\w{3,32}", "bot_command": r"(?<![\w/])/\w{1,64}(@\w{3,32})?(?![\w/])"}


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(text, entity):
    start = entity["offset"] * 2
    return text.encode("utf-16-le")[start : start + entity["length"] * 2].decode("utf-16-le")


def detect_entities(text):
    """The mentions and commands that Telegram finds in any text."""
    return [
        {"type": kind, "offset": units(text[: match.start()]), "length": units(match[0])}
        for kind, pattern in _DETECTED.items()
        for match in re.finditer(pattern, text, re.ASCII)
    ]


class ApiError(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def bad_request(reason, **parameters):
    return ApiError(400, f"Bad Request: {reason}", **parameters)


def flood(seconds):
    return ApiError(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


@dataclass
class Call:
    method: str
    params: dict
    status: int | None = None  # None while under way


@dataclass
class Sent:
    """A message of the bot's, as it stands now."""

    id: int
    chat: "Chat" = field(repr=False)
    topic: int | None
    reply_to: int | None
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: list = field(default_factory=list)
    has_preview: bool = False
    file: tuple | None = None  # a document's name and bytes

    def action(self, label):
        """What the button with this label sends, if there is one."""
        return next((button["callback_data"] for button in self.buttons if button["text"] == label), None)

    def styled(self, kind):
        return [covered(self.text, entity) for entity in self.entities if entity["type"] == kind]


@dataclass
class Chat:
    id: int
    type: str
    is_forum: bool = False
    members: dict = field(default_factory=dict)  # user id to the fields of a ChatMember
    messages: dict = field(default_factory=dict)  # everyone's, by id, as the API shows them
    topics: set = field(default_factory=set)
    sent: list = field(default_factory=list)  # the bot's, oldest first, without the deleted
    writes: list = field(default_factory=list)  # the times of the bot's sends and edits
    moved_to: int | None = None

    def json(self):
        name = {"first_name": "Someone"} if self.type == "private" else {"title": "A group"}
        return {"id": self.id, "type": self.type, "is_forum": self.is_forum, **name}

    @property
    def files(self):
        """The name and bytes of each document from the bot."""
        return [sent.file for sent in self.sent if sent.file]

    def delete(self, message_id):
        del self.messages[message_id]
        self.sent[:] = [sent for sent in self.sent if sent.id != message_id]

    def replies_to(self, message):
        return [sent for sent in self.sent if sent.reply_to == message["message_id"]]


class TelegramServer:
    def __init__(self, privacy=False):
        self.privacy = privacy
        self.webhook = False
        self.group_writes_per_minute = 20
        self.chats = {}
        self.calls = []
        self.menus = {}  # scope to command names
        self.pings = []  # every @name, and the id of every text mention, that a send or edit would have notified
        self.press_answers = {}  # press id to the parameters of its answer
        self.unconfirmed = []  # updates that the bot has not moved its offset past
        self.hosted = {}  # file id to bytes
        self._users = {}
        self._presses = set()
        self._faults = defaultdict(deque)
        self._ids = itertools.count(1000)
        self._news = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=50 << 20)
        app.router.add_post("/bot{token}/{method}", self._handle)
        app.router.add_get("/file/bot{token}/files/{file_id}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def config(self):
        return f'[telegram]\napi_base = "{self.url}"\n'

    # Faults and records

    def fail(self, method, *faults):
        """Script the next calls of a method: each an ApiError, a status for a proxy's page, "drop", or None to pass."""
        self._faults[method].extend(faults)

    def called(self, method, chat=None):
        return [c for c in self.calls if c.method == method and (chat is None or c.params.get("chat_id") == chat.id)]

    # What people do

    def user(self, name, is_bot=False):
        user = {"id": next(self._ids), "is_bot": is_bot, "first_name": name}
        return self._users.setdefault(user["id"], user)

    def private(self, user):
        return self.chats.setdefault(user["id"], Chat(user["id"], "private"))

    def group(self, *members, type="supergroup", is_forum=False):
        chat = Chat(-(10**12) - next(self._ids), type, is_forum, {user["id"]: {"status": "member"} for user in members})
        self.chats[chat.id] = chat
        return chat

    def open_topic(self, chat, creator, topic=None):
        topic = topic or next(self._ids)
        chat.topics.add(topic)
        notice = {"name": "A topic", "icon_color": 0}
        self._store(chat, creator, topic, message_id=topic, forum_topic_created=notice)
        return topic

    def say(self, chat, user, text=None, *, reply_to=None, topic=None, **fields):
        """Post a message and return it. `reply_to` is a message id; `fields` are any others of a Message."""
        if text is not None:
            fields = {"text": text, "entities": detect_entities(text), **fields}
        if "caption" in fields:
            fields["caption_entities"] = detect_entities(fields["caption"])
        message = self._store(chat, user, topic, reply_to, **fields)
        if self._reaches_bot(chat, message):
            self.push(message=message)
        return message

    def document(self, name, data):
        """For `say(chat, user, document=..., caption=...)`."""
        return self._host(data) | {"file_name": name, "mime_type": mimetypes.guess_type(name)[0]}

    def photo(self, data):
        """For `say(chat, user, photo=...)`: a thumbnail, and the picture itself."""
        return [
            self._host(b"thumbnail") | {"width": 90, "height": 60},
            self._host(data) | {"width": 900, "height": 600},
        ]

    def _host(self, data):
        file_id = f"file-{next(self._ids)}"
        self.hosted[file_id] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)}

    def press(self, sent, user, action):
        press_id = str(next(self._ids))
        self._presses.add(press_id)
        message = sent.chat.messages.get(sent.id) or {"message_id": sent.id, "chat": sent.chat.json(), "date": 0}
        self.push(
            callback_query={"id": press_id, "from": user, "chat_instance": "1", "data": action, "message": message}
        )
        return press_id

    def upgrade(self, chat, user, announce=True):
        """Turn a group into a supergroup, and return that."""
        new = self.group()
        new.members, chat.moved_to = chat.members, new.id
        if announce:
            self.push(message=self._store(chat, user, migrate_to_chat_id=new.id))
            self.push(message=self._store(new, user, migrate_from_chat_id=chat.id))
        return new

    def set_bot_status(self, chat, user, status):
        """In a group, "left" and "kicked" remove the bot. In a private chat, "kicked" blocks it."""
        old, new = {"user": BOT, "status": "member"}, {"user": BOT, "status": status, "until_date": 0}
        change = {"chat": chat.json(), "from": user, "date": int(time.time())}
        self.push(my_chat_member=change | {"old_chat_member": old, "new_chat_member": new})

    def push(self, **update):
        self.unconfirmed.append({"update_id": next(self._ids), **update})
        self._news.set()

    def _store(self, chat, user, topic=None, reply_to=None, **fields):
        message = {"message_id": next(self._ids), "date": int(time.time()), "chat": chat.json(), "from": user, **fields}
        if parent := chat.messages.get(reply_to or topic):  # in a topic, a non-reply hangs off the creation notice
            message["reply_to_message"] = {key: value for key, value in parent.items() if key != "reply_to_message"}
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        elif parent and chat.type == "supergroup":
            message["message_thread_id"] = parent.get("message_thread_id", reply_to)
        chat.messages[message["message_id"]] = message
        return message

    def _reaches_bot(self, chat, message):
        if chat.type == "private" or not self.privacy:
            return True
        command = re.match(r"/\w+(@\w+)?", message.get("text", ""))
        if command and (command[1] == f"@{BOT['username']}" if command[1] else chat.sent):
            return True
        return message.get("reply_to_message", {}).get("from") == BOT

    # The Bot API

    async def _handle(self, request):
        form = await request.post()
        params = {key: _parameter(key, value) for key, value in form.items()}
        if "method" in request.match_info:
            call = Call(request.match_info["method"], params)
        else:  # named like a method, so that `fail` and `called` cover it
            call = Call("download", {"file_id": request.match_info["file_id"]})
        self.calls.append(call)
        try:
            response = await self._respond(request, call)
        except ApiError as error:
            response = web.json_response(error.body, status=error.status)
        call.status = response.status
        return response

    async def _respond(self, request, call):
        if request.match_info["token"] != TOKEN:
            raise ApiError(401, "Unauthorized")
        fault = self._faults[call.method].popleft() if self._faults[call.method] else None
        if isinstance(fault, ApiError):
            raise fault
        if fault == "drop":
            request.transport.abort()
            return web.Response(status=500)
        if fault:
            return web.Response(status=fault, text=f"<h1>No answer for {request.path}</h1>")
        if call.method == "download":
            return web.Response(body=self.hosted[call.params["file_id"]])
        method = getattr(self, f"_api_{call.method}", None)
        if method is None:
            raise ApiError(404, "Not Found")
        result = method(**call.params)
        return web.json_response({"ok": True, "result": await result if inspect.isawaitable(result) else result})

    def _api_getMe(self):
        return {**BOT, "can_read_all_group_messages": not self.privacy}

    def _api_deleteWebhook(self):
        self.webhook = False
        return True

    def _api_setMyCommands(self, commands, scope=None):
        for command in commands:
            if not re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]) or not 0 < len(command["description"]) <= 256:
                raise bad_request("BOT_COMMAND_INVALID")
        self.menus[scope["type"] if scope else "default"] = [command["command"] for command in commands]
        return True

    async def _api_getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        # `allowed_updates` is not applied: Telegram, too, delivers other kinds that were queued before it was set.
        if self.webhook:
            raise ApiError(409, "Conflict: can't use getUpdates method while webhook is active")
        self.unconfirmed = [update for update in self.unconfirmed if update["update_id"] >= offset]
        if timeout and not self.unconfirmed:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), timeout)
        return self.unconfirmed[:limit]

    def _api_getChatMember(self, chat_id, user_id):
        user = self._users.get(user_id, {"id": user_id, "is_bot": False, "first_name": "Someone"})
        return {"user": user, **self._chat(chat_id).members.get(user_id, {"status": "left"})}

    def _api_sendChatAction(self, chat_id, action, message_thread_id=None):
        self._chat(chat_id, message_thread_id)
        return True

    def _api_sendMessage(self, chat_id, message_thread_id=None, reply_parameters=None, **content):
        chat = self._chat(chat_id, message_thread_id)
        reply_to = (reply_parameters or {}).get("message_id")
        if reply_to and reply_to not in chat.messages:
            if not reply_parameters.get("allow_sending_without_reply"):
                raise bad_request("message to be replied not found")
            reply_to = None
        content = _checked(**content)
        self._count_write(chat)
        message = self._store(chat, BOT, message_thread_id, reply_to)
        chat.sent.append(Sent(message["message_id"], chat, message_thread_id, reply_to))
        return self._write(chat.sent[-1], content)

    def _api_getFile(self, file_id):
        if file_id not in self.hosted:
            raise bad_request("invalid file_id")
        size = len(self.hosted[file_id])
        if size > 20 << 20:
            raise bad_request("file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": size, "file_path": f"files/{file_id}"}

    def _api_sendDocument(self, chat_id, document, message_thread_id=None):
        chat = self._chat(chat_id, message_thread_id)
        if not document[1]:
            raise bad_request("file must be non-empty")
        self._count_write(chat)
        message = self._store(chat, BOT, message_thread_id, document=self.document(*document))
        chat.sent.append(Sent(message["message_id"], chat, message_thread_id, None, file=document))
        return message

    def _api_editMessageMedia(self, chat_id, message_id, media, **uploads):
        chat = self._chat(chat_id)
        sent = self._own(chat, message_id)
        self._count_write(chat)
        file = uploads[media["media"].removeprefix("attach://")]
        message = self._write(sent, {"text": "", "entities": [], "buttons": [], "file": file})
        message["document"] = self.document(*file)
        return message

    @staticmethod
    def _own(chat, message_id):
        sent = next((sent for sent in chat.sent if sent.id == message_id), None)
        if sent is None:
            raise bad_request("message to edit not found")
        return sent

    def _api_editMessageText(self, chat_id, message_id, **content):
        chat = self._chat(chat_id)
        sent = self._own(chat, message_id)
        if sent.file:
            raise bad_request("there is no text in the message to edit")
        content = _checked(**content)
        if vars(sent) | content == vars(sent):
            raise bad_request("message is not modified: specified new message content and reply markup are the same")
        self._count_write(chat)
        return self._write(sent, content)

    def _api_deleteMessage(self, chat_id, message_id):
        chat = self._chat(chat_id)
        if message_id not in chat.messages:
            raise bad_request("message to delete not found")
        chat.delete(message_id)
        return True

    def _api_answerCallbackQuery(self, callback_query_id, **answer):
        if callback_query_id not in self._presses or callback_query_id in self.press_answers:
            raise bad_request("query is too old and response timeout expired or query ID is invalid")
        if units(answer.get("text", "")) > 200:
            raise bad_request("MESSAGE_TOO_LONG")
        self.press_answers[callback_query_id] = answer
        return True

    def _chat(self, chat_id, topic=None):
        chat = self.chats.get(chat_id)
        if chat is None:
            raise bad_request("chat not found")
        if chat.moved_to:
            raise bad_request("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.moved_to)
        if topic and topic not in chat.topics:
            raise bad_request("message thread not found")
        return chat

    def _count_write(self, chat):
        now = time.monotonic()
        recent = [moment for moment in chat.writes if now - moment < 60]
        if chat.type != "private" and len(recent) >= self.group_writes_per_minute:
            raise flood(int(60 - (now - recent[0])) + 1)
        chat.writes.append(now)

    def _write(self, sent, content):
        vars(sent).update(content)
        shields = [entity for entity in sent.entities if entity["type"] in _CODE]
        for entity in detect_entities(sent.text):
            if entity["type"] == "mention" and not any(_overlap(entity, shield) for shield in shields):
                self.pings.append(covered(sent.text, entity))
        self.pings += [entity["url"] for entity in sent.entities if entity.get("url", "").startswith("tg://user")]
        self.pings += [entity["user"]["id"] for entity in sent.entities if entity["type"] == "text_mention"]
        message = sent.chat.messages[sent.id]
        message.update(text=sent.text, entities=sent.entities)
        return message


def _parameter(key, value):
    if isinstance(value, web.FileField):
        return value.filename, value.file.read()
    return value if key in _STRING_PARAMETERS else json.loads(value)


def _checked(text="", entities=(), reply_markup=None, link_preview_options=None):
    """The content of a message as Telegram would keep it, or the error that it would give."""
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > 4096:
        raise bad_request("message is too long")
    for entity in entities:
        _check_entity(text, entity)
    for one, other in itertools.combinations(entities, 2):
        kinds = {one["type"], other["type"]}
        if kinds & _CODE and "blockquote" not in kinds and _overlap(one, other):
            raise bad_request("can't parse entities: code overlaps other formatting")
    buttons = [button for row in (reply_markup or {}).get("inline_keyboard", []) for button in row]
    if any(not 0 < len(button["callback_data"].encode()) <= 64 for button in buttons):
        raise bad_request("BUTTON_DATA_INVALID")
    has_link = "http" in text or any("url" in entity for entity in entities)
    return {
        "text": text,
        "entities": list(entities[:100]),  # the rest are dropped without a word
        "buttons": buttons,
        "has_preview": has_link and not (link_preview_options or {}).get("is_disabled"),
    }


def _check_entity(text, entity):
    if entity["length"] <= 0 or entity["offset"] + entity["length"] > units(text):
        raise bad_request("can't parse entities: entity is outside the text")
    try:
        covered(text, entity)
    except UnicodeDecodeError:
        raise bad_request("can't parse entities: entity ends in the middle of a UTF-16 symbol") from None
    if entity["type"] == "text_link":
        url = urlsplit(entity["url"])
        if url.scheme != "tg" and "." not in (url.hostname or ""):
            raise bad_request(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")


def _overlap(one, other):
    return one["offset"] < other["offset"] + other["length"] and other["offset"] < one["offset"] + one["length"]

"""A stand-in for Discord's REST API and gateway on loopback, for the real discord.py to talk to.

Tests act as people (`say`, `command`, `menu`, `submit`, `press`, `autocomplete`) and read what they would see
(`Channel.from_bot`, `Message.files`, `Interaction.messages`, `Interaction.form`).
Requests that Discord would refuse are refused here too, and listed in `refused`.
To support another endpoint, add a method with `@route`.
"""

import asyncio
import itertools
import json
import mimetypes
import re
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import discord
from aiohttp import WSMsgType, web

TOKEN = "stand-in.discord.token"
TEXT, DM, VOICE, NEWS, THREAD, FORUM = 0, 1, 2, 5, 11, 15
DEFAULT, REPLY, THREAD_NOTICE, COMMAND_RESPONSE = 0, 19, 18, 20
SUPPRESS_EMBEDS, EPHEMERAL, LOADING = 1 << 2, 1 << 6, 1 << 7
GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1 << 9, 1 << 12, 1 << 15
GRANTED = {
    "view_channel",
    "send_messages",
    "read_message_history",
    "create_public_threads",
    "send_messages_in_threads",
    "attach_files",
}
WHEN = "2026-01-01T00:00:00+00:00"

_ids = itertools.count(discord.utils.time_snowflake(discord.utils.utcnow()))
_routes = []


def new_id():
    return str(next(_ids))


def route(method, path):
    def register(handler):
        _routes.append((method, path, handler))
        return handler

    return register


def size(text):
    return len(text.encode("utf-16-le")) // 2


def bits(permissions):
    return str(discord.Permissions(**dict.fromkeys(permissions, True)).value)


class Refusal(Exception):
    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.code = status, code


def require(condition, message, status=400, code=50035):
    if not condition:
        raise Refusal(status, code, message)
    return condition


@dataclass(eq=False)
class User:
    name: str
    bot: bool = False
    roles: tuple = ()
    id: str = field(default_factory=new_id)

    @property
    def mention(self):
        return f"<@{self.id}>"

    @property
    def key(self):
        return f"discord:{self.id}"

    def json(self):
        return {"id": self.id, "username": self.name, "discriminator": "0", "avatar": None, "bot": self.bot}

    def member_json(self):
        return {"user": self.json(), "roles": list(self.roles), "joined_at": WHEN, "flags": 0}


@dataclass(eq=False)
class Guild:
    members: list
    id: str = field(default_factory=new_id)
    bot_role: str = field(default_factory=new_id)
    staff_role: str = field(default_factory=new_id)


@dataclass(eq=False)
class Channel:
    guild: Guild | None
    type: int = TEXT
    name: str = "general"
    denied: frozenset = frozenset()  # permissions that the bot lacks here
    parent: "Channel | None" = None
    owner: User | None = None  # of a thread; in a DM, the person
    archived: bool = False  # so left out of what the bot is told when it connects
    id: str = field(default_factory=new_id)
    messages: list = field(default_factory=list, repr=False)
    typing: int = 0

    @property
    def from_bot(self):
        """What everyone here can read from our bot."""
        return [message for message in self.messages if message.ours and not message.flags & (EPHEMERAL | LOADING)]

    @property
    def text(self):
        return "\n".join(message.content for message in self.from_bot)

    def json(self):
        data = {"id": self.id, "type": self.type}
        if not self.guild:
            return data | {"recipients": [self.owner.json()]}
        data |= {"guild_id": self.guild.id, "name": self.name}
        if self.type == THREAD:
            state = {"archived": self.archived, "auto_archive_duration": 1440, "archive_timestamp": WHEN}
            counts = {"message_count": len(self.messages), "member_count": 1}
            return data | counts | {"parent_id": self.parent.id, "owner_id": self.owner.id, "thread_metadata": state}
        overwrite = {"id": self.guild.bot_role, "type": 0, "allow": "0", "deny": bits(self.denied)}
        return data | {"position": 0, "bitrate": 64000, "user_limit": 0, "permission_overwrites": [overwrite]}


@dataclass(eq=False)
class Message:
    channel: Channel = field(repr=False)
    author: User
    content: str = ""
    type: int = DEFAULT
    ours: bool = False
    flags: int = 0
    reply_to: "Message | None" = None
    mentions: list = field(default_factory=list)
    buttons: list = field(default_factory=list)  # (label, custom_id)
    interaction: "Interaction | None" = field(default=None, repr=False)
    thread: Channel | None = None
    id: str = field(default_factory=new_id)
    files: dict = field(default_factory=dict)  # name to bytes
    attachments: list = field(default_factory=list, repr=False)  # the same, as the API shows them

    @property
    def private(self):
        return bool(self.flags & EPHEMERAL)

    @property
    def has_preview(self):
        prose = re.sub(r"(`+).*?\1|<https?://[^>]*>", "", self.content, flags=re.S)
        return not self.flags & SUPPRESS_EMBEDS and bool(re.search("https?://", prose))

    def json(self, readable=lambda message: True):
        data = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": self.type,
            "author": self.author.json(),
            "content": self.content if readable(self) else "",
            "attachments": self.attachments if readable(self) else [],
            "flags": self.flags,
            "mentions": [user.json() for user in self.mentions],
            "mention_roles": re.findall(r"<@&(\d+)>", self.content),
            "mention_everyone": "@everyone" in self.content,
        }
        if self.channel.guild:
            data |= {"guild_id": self.channel.guild.id, "member": self.author.member_json()}
        if self.interaction:
            data["webhook_id"] = data["application_id"] = self.author.id
        if parent := self.reply_to:
            data["message_reference"] = {"message_id": parent.id, "channel_id": self.channel.id}
            data["referenced_message"] = parent.json(readable) if parent in self.channel.messages else None
        return data


@dataclass(eq=False)
class Interaction:
    channel: Channel
    id: str = field(default_factory=new_id)
    token: str = field(default_factory=lambda: f"token-{new_id()}")
    created: float = field(default_factory=time.monotonic)
    acknowledged: bool = False
    expired: bool = False  # set it to play the passing of 15 minutes
    original: Message | None = None
    choices: list | None = None
    modal: dict | None = None

    @property
    def form(self):
        """The text that each field of the modal starts with, by label."""
        return {each["label"]: each["component"].get("value", "") for each in self.modal["components"]}

    @property
    def messages(self):
        """The responses and follow-ups that still exist, "thinking..." included."""
        return [message for message in self.channel.messages if message.interaction is self]

    @property
    def text(self):
        return "\n".join(message.content for message in self.messages)


@dataclass
class Fault:
    request: str
    status: int
    times: int
    skip: int
    code: int
    after_effect: bool


@dataclass(eq=False)
class Session:
    socket: web.WebSocketResponse
    intents: int
    sequence: int = 0
    id: str = field(default_factory=new_id)
    events: list = field(default_factory=list)

    async def dispatch(self, event, data):
        self.sequence += 1
        self.events.append({"op": 0, "t": event, "s": self.sequence, "d": data})
        if self.socket:
            with suppress(ConnectionError):
                await self.socket.send_json(self.events[-1])


class DiscordServer:
    """Add guilds and channels before the bot connects; threads and DMs can come at any time."""

    def __init__(self, content_intent=True):
        self.content_intent = content_intent
        self.bot = User("Docent", bot=True)
        self.alice, self.bob = User("alice"), User("bob")
        self.guilds, self.channels, self.interactions, self.commands = [], {}, {}, {}
        self.requests = []  # "METHOD /path"
        self.refused = []  # (request, error code), injected faults apart
        self.pings = []  # the content of each send or edit that notified anyone
        self.notified = []  # each mention that a new message notified, such as "<@&1>"
        self.menu_entries = set()
        self.identifies = []  # the intents of each
        self.sessions = []
        self.hosted = {}  # attachment id to bytes
        self._faults, self._nonces = [], {}
        self.guild = self.add_guild(self.alice, self.bob)
        self.general = self.add_channel()

    async def __aenter__(self):
        app = web.Application(client_max_size=10 << 20)
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/attachments/{id}", self._download)
        for method, path, handler in _routes:
            app.router.add_route(method, f"/api/v10{path}", self._endpoint(handler))
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_base, self.gateway_url = f"http://{host}/api/v10", f"ws://{host}/gateway"
        self._cdn = f"http://{host}/attachments"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def config(self):
        return f'[discord]\napi_base = "{self.api_base}"\ngateway_url = "{self.gateway_url}"\n'

    # Setting the scene

    def add_guild(self, *members):
        self.guilds.append(guild := Guild(list(members)))
        self.bot.roles += (guild.bot_role,)
        return guild

    def add_channel(self, type=TEXT, guild=None, **details):
        return self._keep(Channel(guild or self.guild, type, **details))

    def dm(self, user):
        return self._keep(Channel(None, DM, owner=user))

    async def add_thread(self, parent, owner, **details):
        thread = self._keep(Channel(parent.guild, THREAD, parent=parent, owner=owner, denied=parent.denied, **details))
        if not thread.archived:
            await self._broadcast("THREAD_CREATE", thread.json() | {"newly_created": True})
        return thread

    def fail(self, request, status, times=1, skip=0, code=0, after_effect=False):
        """Fails requests that match a pattern such as "PATCH /channels", once `skip` of them have passed.

        Status 0 drops the connection. With `after_effect` the request is carried out, and only its response is lost.
        """
        self._faults.append(Fault(request, status, times, skip, code, after_effect))

    async def disconnect(self, code):
        for session in list(self.sessions):
            await session.socket.close(code=code)

    @asynccontextmanager
    async def gateway_down(self):
        """Events of the block reach the bot only if it resumes its session."""
        sockets = [session.socket for session in self.sessions]
        for session in self.sessions:
            session.socket = None
        yield
        for socket in sockets:
            await socket.close(code=4000)

    async def remove_bot(self, guild, only_unavailable=False):
        await self._broadcast("GUILD_DELETE", {"id": guild.id} | ({"unavailable": True} if only_unavailable else {}))

    # What people do

    async def say(self, user, channel, content, reply_to=None, ping=True, type=None, files=None):
        """`files` maps names to bytes."""
        known = [self.bot, *(member for guild in self.guilds for member in guild.members)]
        mentions = [each for each in known if re.search(f"<@!?{each.id}>", content)]
        if reply_to and ping and not reply_to.interaction:
            mentions.append(reply_to.author)
        type = type or (REPLY if reply_to else DEFAULT)
        message = Message(channel, user, content, type, reply_to=reply_to, mentions=mentions)
        self._attach(message, files or {})
        return await self._publish(message)

    async def open_post(self, thread, content, files=None):
        """The first message of a forum post, which Discord announces some time after `add_thread`."""
        mentions = [self.bot] if self.bot.mention in content else []
        message = Message(thread, thread.owner, content, mentions=mentions, id=thread.id)
        self._attach(message, files or {})
        return await self._publish(message)

    async def mention(self, user, channel, content, files=None):
        return await self.say(user, channel, f"{self.bot.mention} {content}", files=files)

    async def command(self, user, channel, name, argument=None):
        return await self._interact(2, user, channel, self._command_data(name, argument))

    async def menu(self, user, message, name):
        assert name in self.menu_entries
        target = {key: value for key, value in message.json().items() if key != "member"}
        data = {"id": new_id(), "type": 3, "name": name, "target_id": message.id}
        return await self._interact(2, user, message.channel, data | {"resolved": {"messages": {message.id: target}}})

    async def submit(self, user, opened, *values):
        """Fills in the modal that the interaction `opened` shows."""
        labels = [
            {"type": 18, "component": {"type": 4, "custom_id": each["component"]["custom_id"], "value": value}}
            for each, value in zip(opened.modal["components"], values, strict=True)
        ]
        data = {"custom_id": opened.modal["custom_id"], "components": labels}
        return await self._interact(5, user, opened.channel, data)

    async def autocomplete(self, user, channel, name, typed):
        assert self.commands[name]["options"][0]["autocomplete"]
        return await self._interact(4, user, channel, self._command_data(name, typed, focused=True))

    async def press(self, user, message, label):
        data = {"component_type": 2, "custom_id": dict(message.buttons)[label]}
        return await self._interact(3, user, message.channel, data, message=message.json())

    def _command_data(self, name, argument, **more):
        declared = self.commands[name].get("options", [])
        assert argument is not None or not any(option["required"] for option in declared)
        options = [] if argument is None else [{"type": 3, "name": declared[0]["name"], "value": argument, **more}]
        return {"id": new_id(), "type": 1, "name": name, "options": options}

    async def _interact(self, type, user, channel, data, **more):
        interaction = Interaction(channel)
        self.interactions[interaction.token] = interaction
        who = {"guild_id": channel.guild.id, "member": user.member_json()} if channel.guild else {"user": user.json()}
        event = {"id": interaction.id, "token": interaction.token, "type": type, "data": data, "version": 1}
        event |= {"application_id": self.bot.id, "channel": channel.json(), "attachment_size_limit": 10 << 20}
        await self._broadcast("INTERACTION_CREATE", event | who | more)
        return interaction

    # Files

    def _attach(self, message, files, kept=()):
        message.files = {each["filename"]: self.hosted[each["id"]] for each in kept} | files
        message.attachments = list(kept)
        for name, data in files.items():
            self.hosted[id := new_id()] = data
            url = f"{self._cdn}/{id}?hm=signature"
            about = {"id": id, "filename": name, "size": len(data), "content_type": mimetypes.guess_type(name)[0]}
            message.attachments.append(about | {"url": url, "proxy_url": url})

    async def _download(self, request):
        self.requests.append(name := f"GET {request.path}")
        if fault := self._fault(name):
            return self._failure(request, fault)
        data = self.hosted.get(request.match_info["id"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    @staticmethod
    async def _body(request):
        if request.content_type != "multipart/form-data":
            return await request.json() if request.can_read_body else {}
        form = await request.post()
        files = {each.filename: each.file.read() for key, each in form.items() if key.startswith("files[")}
        return json.loads(form["payload_json"]) | {"files": files}

    # The gateway

    async def _gateway(self, request):
        self.requests.append("GET /gateway")
        if fault := self._fault("GET /gateway"):
            return self._failure(request, fault)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                match frame.json() if frame.type is WSMsgType.TEXT else None:
                    case {"op": 1}:
                        await asyncio.sleep(0.01)  # discord.py takes an instant reply for one that is a beat late
                        await socket.send_json({"op": 11})
                    case {"op": 2, "d": identity}:
                        await self._identify(socket, identity)
                    case {"op": 6, "d": resume}:
                        await self._resume(socket, resume)
        finally:
            self.sessions = [session for session in self.sessions if session.socket is not socket]
        return socket

    async def _resume(self, socket, resume):
        session = next((each for each in self.sessions if each.id == resume["session_id"]), None)
        if session is None:
            await socket.send_json({"op": 9, "d": False})
            return
        for event in session.events[resume["seq"] :]:
            await socket.send_json(event)
        session.socket = socket
        await session.dispatch("RESUMED", {})

    async def _identify(self, socket, identity):
        self.identifies.append(identity["intents"])
        if identity["token"] != TOKEN:
            await socket.close(code=4004)
        elif identity["intents"] & MESSAGE_CONTENT and not self.content_intent:
            await socket.close(code=4014)
        else:
            session = Session(socket, identity["intents"])
            ready = {"user": self.bot.json(), "session_id": session.id, "resume_gateway_url": self.gateway_url}
            ready["guilds"] = [{"id": guild.id, "unavailable": True} for guild in self.guilds]
            await session.dispatch("READY", ready | {"application": self._application()})
            for guild in self.guilds:
                await session.dispatch("GUILD_CREATE", self._guild_json(guild))
            self.sessions.append(session)

    def _guild_json(self, guild):
        channels = [channel for channel in self.channels.values() if channel.guild is guild and not channel.archived]
        return {
            "id": guild.id,
            "name": "A community",
            "unavailable": False,
            "roles": [
                {"id": guild.id, "name": "@everyone"},
                {"id": guild.staff_role, "name": "staff"},
                {"id": guild.bot_role, "name": "Docent", "permissions": bits(GRANTED), "tags": {"bot_id": self.bot.id}},
            ],
            "members": [self.bot.member_json()],
            "channels": [channel.json() for channel in channels if channel.type != THREAD],
            "threads": [channel.json() for channel in channels if channel.type == THREAD],
        }

    def _application(self):
        return {"id": self.bot.id, "flags": 1 << 19 if self.content_intent else 0}

    async def _broadcast(self, event, data):
        for session in self.sessions:
            await session.dispatch(event, data)

    async def _publish(self, message):
        message.channel.messages.append(message)
        for session in self.sessions:

            def readable(each, intents=session.intents):
                return intents & MESSAGE_CONTENT or not each.channel.guild or each.ours or self.bot in each.mentions

            if session.intents & (GUILD_MESSAGES if message.channel.guild else DIRECT_MESSAGES):
                await session.dispatch("MESSAGE_CREATE", message.json(readable))
        return message

    # REST: what every endpoint shares

    def _endpoint(self, handler):
        async def respond(request):
            name = f"{request.method} {request.path.removeprefix('/api/v10')}"
            self.requests.append(name)
            fault = self._fault(name)
            if fault and not fault.after_effect:
                return self._failure(request, fault)
            try:
                if "token" not in request.match_info:
                    require(request.headers.get("Authorization") == f"Bot {TOKEN}", "Unauthorized", 401, 0)
                body = await self._body(request)
                result = await handler(self, body, **request.match_info)
            except Refusal as refusal:
                self.refused.append((name, refusal.code))
                return self._json({"code": refusal.code, "message": str(refusal)}, refusal.status)
            if fault:
                return self._failure(request, fault)
            return web.Response(status=204) if result is None else self._json(result)

        return respond

    def _fault(self, name):
        for fault in self._faults:
            if fault.times and re.match(fault.request, name):
                if fault.skip:
                    fault.skip -= 1
                else:
                    fault.times -= 1
                    return fault
        return None

    def _failure(self, request, fault):
        if not fault.status:
            request.transport.abort()
        body = {"code": fault.code, "message": "injected", "retry_after": 0.05, "global": False}
        return self._json(body, fault.status or 500)

    @staticmethod
    def _json(data, status=200):
        # discord.py wants exactly this content type, and retries a 429 only if it has a Via header.
        headers = {"Content-Type": "application/json", "Via": "1.1 stand-in"}
        return web.Response(body=json.dumps(data).encode(), status=status, headers=headers)

    def _keep(self, channel):
        self.channels[channel.id] = channel
        return channel

    def _channel(self, channel_id, needs="view_channel"):
        channel = require(self.channels.get(channel_id), "Unknown Channel", 404, 10003)
        if needs == "send_messages" and channel.type == THREAD:
            needs = "send_messages_in_threads"
        require(not {needs, "view_channel"} & set(channel.denied), "Missing Permissions", 403, 50013)
        return channel

    @staticmethod
    def _find(messages, message_id):
        return require(next((each for each in messages if each.id == message_id), None), "Unknown Message", 404, 10008)

    def _write(self, message, body):
        """Checks a send or an edit against Discord's limits, then applies it."""
        content = (body.get("content", message.content) or "").strip()
        require(content, "Cannot send an empty message", code=50006)
        require(size(content) <= 2000, "content: must be 2000 or fewer in length")
        files = body.get("files", {})
        require(not files or "attach_files" not in message.channel.denied, "Missing Permissions", 403, 50013)
        if (rows := body.get("components")) is not None:
            require(len(rows) <= 5 and all(1 <= len(row["components"]) <= 5 for row in rows), "too many components")
            buttons = [(button["label"], button["custom_id"]) for row in rows for button in row["components"]]
            require(all(0 < size(label) <= 80 and size(action) <= 100 for label, action in buttons), "button too long")
            require(len({action for _, action in buttons}) == len(buttons), "custom_id must be unique")
            message.buttons = buttons
        allowed = body.get("allowed_mentions", {"parse": ["everyone", "users", "roles"], "replied_user": True})
        mentions = re.search(r"@everyone|@here|<@[!&]?\d+>", content)
        if (mentions and any(map(allowed.get, ("parse", "users", "roles")))) or (
            message.reply_to and allowed.get("replied_user")
        ):
            self.pings.append(content)
        if message not in message.channel.messages:  # an edit notifies nobody
            for mention in dict.fromkeys(re.findall(r"<@&?\d+>", content)):
                kind = "roles" if "&" in mention else "users"
                if kind in allowed.get("parse", ()) or mention.strip("<@&>") in map(str, allowed.get(kind, ())):
                    self.notified.append(mention)
        # An edit keeps the attachments that it lists, or all of them if it has no list.
        listed = {str(each["id"]) for each in body.get("attachments", message.attachments)}
        self._attach(message, files, [each for each in message.attachments if each["id"] in listed])
        message.content = content
        message.flags = message.flags & ~LOADING | body.get("flags", 0) & SUPPRESS_EMBEDS
        return message

    # REST: the bot and its guilds

    @route("GET", "/users/@me")
    async def _get_me(self, body):
        return self.bot.json()

    @route("GET", "/oauth2/applications/@me")
    async def _get_application(self, body):
        about = {"name": "Docent", "description": "", "icon": None, "verify_key": "", "owner": self.alice.json()}
        return self._application() | about | {"bot_public": False, "bot_require_code_grant": False}

    @route("PUT", "/applications/{application}/commands")
    async def _put_commands(self, body, application):
        require(application == self.bot.id, "Missing Access", 403, 50001)
        entries = [each for each in body if each.get("type") == 3]
        slash = [each for each in body if each not in entries]
        require(len(entries) <= 15, "too many message commands")
        for each in entries:
            require(
                1 <= size(each["name"]) <= 32 and not each.get("description") and not each.get("options"), "bad entry"
            )
        for each in (*slash, *(option for command in slash for option in command.get("options", []))):
            require(re.fullmatch(r"[-_a-z0-9]{1,32}", each["name"]), "bad name")
            require(1 <= size(each["description"]) <= 100, "bad description")
        self.commands = {command["name"]: command for command in slash}
        self.menu_entries = {each["name"] for each in entries}
        return body

    @route("GET", "/guilds/{guild}/members/{user}")
    async def _get_member(self, body, guild, user):
        members = [member for each in self.guilds if each.id == guild for member in each.members if member.id == user]
        return require(members, "Unknown Member", 404, 10007)[0].member_json()

    # REST: channels

    @route("POST", "/users/@me/channels")
    async def _post_dm(self, body):
        people = [each for guild in self.guilds for each in guild.members if each.id == str(body["recipient_id"])]
        user = require(people, "Unknown User", 404, 10013)[0]
        known = (each for each in self.channels.values() if each.type == DM and each.owner is user)
        return (next(known, None) or self.dm(user)).json()

    @route("GET", "/channels/{channel}")
    async def _get_channel(self, body, channel):
        return self._channel(channel).json()

    @route("POST", "/channels/{channel}/typing")
    async def _post_typing(self, body, channel):
        self._channel(channel, "send_messages").typing += 1

    @route("POST", "/channels/{channel}/messages")
    async def _post_message(self, body, channel):
        channel = self._channel(channel, "send_messages")
        nonce = str(body.get("nonce", ""))
        require(len(nonce) <= 25, "nonce: must be 25 or fewer in length")
        if body.get("enforce_nonce") and (earlier := self._nonces.get(nonce)):
            return self._find(earlier.channel.messages, earlier.id).json()
        message = Message(channel, self.bot, ours=True)
        if reference := body.get("message_reference"):
            require("read_message_history" not in channel.denied, "Cannot reply without history", code=160002)
            message.reply_to = next((m for m in channel.messages if m.id == str(reference["message_id"])), None)
            require(message.reply_to or reference.get("fail_if_not_exists") is False, "Unknown message")
            message.type = REPLY if message.reply_to else DEFAULT
        self._nonces[nonce] = self._write(message, body)
        return (await self._publish(message)).json()

    def _own_message(self, channel, message):
        message = self._find([each for each in self._channel(channel).messages if not each.private], message)
        require(message.ours, "Cannot change a message by another user", 403, 50005)
        return message

    @route("PATCH", "/channels/{channel}/messages/{message}")
    async def _patch_message(self, body, channel, message):
        return self._write(self._own_message(channel, message), body).json()

    @route("DELETE", "/channels/{channel}/messages/{message}")
    async def _delete_message(self, body, channel, message):
        self.channels[channel].messages.remove(self._own_message(channel, message))

    @route("POST", "/channels/{channel}/messages/{message}/threads")
    async def _post_thread(self, body, channel, message):
        channel = self._channel(channel, "create_public_threads")
        require(channel.type in (TEXT, NEWS), "Cannot execute action on this channel type", code=50024)
        message = self._find([each for each in channel.messages if not each.private], message)
        require(not message.thread, "A thread has already been created for this message", code=160004)
        require(1 <= size(body["name"].strip()) <= 100, "name: must be between 1 and 100 in length")
        message.thread = await self.add_thread(channel, self.bot, name=body["name"], id=message.id)
        return message.thread.json()

    # REST: interactions

    @route("POST", "/interactions/{id}/{token}/callback")
    async def _post_callback(self, body, id, token):
        interaction = self.interactions.get(token)
        require(interaction and time.monotonic() - interaction.created <= 3, "Unknown interaction", 404, 10062)
        require(not interaction.acknowledged, "Interaction has already been acknowledged", code=40060)
        data, result = body.get("data") or {}, {"id": id}
        if body["type"] in (4, 5):
            flags = data.get("flags", 0) & EPHEMERAL | LOADING
            message = Message(interaction.channel, self.bot, "", COMMAND_RESPONSE, True, flags, interaction=interaction)
            interaction.original = await self._publish(self._write(message, data) if body["type"] == 4 else message)
            result["response_message_id"] = message.id
        elif body["type"] == 8:
            texts = [choice[key] for choice in data["choices"] for key in ("name", "value")]
            require(len(data["choices"]) <= 25 and all(0 < size(text) <= 100 for text in texts), "bad choices")
            interaction.choices = [choice["value"] for choice in data["choices"]]
        elif body["type"] == 9:
            labels = data["components"]
            require(1 <= len(labels) <= 5 and size(data["custom_id"]) <= 100, "bad modal")
            require(
                all(0 < size(text) <= 45 for text in (data["title"], *(each["label"] for each in labels))), "bad label"
            )
            require(all(size(each["component"].get("value", "")) <= 4000 for each in labels), "value too long")
            interaction.modal = data
        interaction.acknowledged = True
        return {"interaction": result}

    def _webhook(self, application, token):
        interaction = self.interactions.get(token)
        require(application == self.bot.id and interaction and interaction.acknowledged, "Unknown Webhook", 404, 10015)
        expired = interaction.expired or time.monotonic() - interaction.created > 15 * 60
        require(not expired, "Invalid Webhook Token", 401, 50027)
        return interaction

    @route("POST", "/webhooks/{application}/{token}")
    async def _post_follow_up(self, body, application, token):
        interaction = self._webhook(application, token)
        if interaction.original and interaction.original.flags & LOADING:
            # The first follow-up takes the place of "thinking...", and cannot change who sees it.
            return self._write(interaction.original, body).json()
        flags = body.get("flags", 0) & EPHEMERAL
        message = Message(interaction.channel, self.bot, ours=True, flags=flags, interaction=interaction)
        return (await self._publish(self._write(message, body))).json()

    @route("PATCH", "/webhooks/{application}/{token}/messages/{message}")
    async def _patch_follow_up(self, body, application, token, message):
        return self._write(self._find(self._webhook(application, token).messages, message), body).json()

    @route("DELETE", "/webhooks/{application}/{token}/messages/{message}")
    async def _delete_follow_up(self, body, application, token, message):
        interaction = self._webhook(application, token)
        interaction.channel.messages.remove(self._find(interaction.messages, message))

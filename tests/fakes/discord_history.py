"""The stand-in for Discord, with what it takes to read a channel's history and to change it."""

from datetime import timedelta

from discord.utils import snowflake_time

from tests.fakes.discord_server import THREAD, DiscordServer, Message, require, route


def _moment(id, seconds):
    return (snowflake_time(int(id)) + timedelta(seconds=seconds)).isoformat()


class HistoryServer(DiscordServer):
    def __init__(self, **options):
        super().__init__(**options)
        self.pins, self.reactors = {}, {}  # by message: when, and who
        self.owner = None

    async def post(self, forum, user, title, text, **details):
        thread = await self.add_thread(forum, user, name=title, **details)
        await self.open_post(thread, text)
        return thread

    async def delete(self, message):
        message.channel.messages.remove(message)
        await self._broadcast("MESSAGE_DELETE", self._where(message) | {"id": message.id})

    async def delete_thread(self, thread):
        del self.channels[thread.id]
        await self._broadcast("THREAD_DELETE", thread.json())

    async def pin(self, message, after=2):
        """`after` is the seconds since it was sent; None unpins it."""
        message.extra["pinned"] = after is not None
        self.pins[message] = after and _moment(message.id, after)
        await self._broadcast("MESSAGE_UPDATE", message.json())

    async def tick(self, user, message):
        self.reactors.setdefault(message, []).append(user)
        emoji = {"id": None, "name": "✅"}
        message.extra["reactions"] = [{"count": len(self.reactors[message]), "me": False, "emoji": emoji}]
        event = {"message_id": message.id, "user_id": user.id, "emoji": emoji, "type": 0, "burst": False}
        await self._broadcast("MESSAGE_REACTION_ADD", self._where(message) | event)

    async def hide(self, channel, is_hidden=True):
        channel.is_hidden = is_hidden
        await self._broadcast("CHANNEL_UPDATE", channel.json())

    def _guild_json(self, guild):
        return super()._guild_json(guild) | {"owner_id": self.owner and self.owner.id}

    @staticmethod
    def _where(message):
        return {"channel_id": message.channel.id, "guild_id": message.channel.guild.id}

    def _past(self, message: Message):
        """Only an event says which roles the writer has."""
        data = message.json(lambda _: self.content_intent)
        return {key: value for key, value in data.items() if key not in ("member", "guild_id")}

    def _readable(self, id):
        channel = self._channel(id)
        return [] if "read_message_history" in channel.denied else channel.messages

    def _threads(self, is_archived, is_wanted):
        threads = [each for each in self.channels.values() if each.type == THREAD and each.archived == is_archived]
        for thread in filter(is_wanted, reversed(threads)):
            data = thread.json() | {"last_message_id": thread.messages[-1].id if thread.messages else None}
            data["thread_metadata"]["archive_timestamp"] = _moment(0, int(thread.id) % 10**8)
            yield data

    @route("GET", "/users/@me/guilds")
    async def _get_guilds(self, query):
        return [{"id": guild.id, "name": "A community", "approximate_member_count": 6000} for guild in self.guilds]

    @route("GET", "/guilds/{guild}")
    async def _get_guild(self, query, guild):
        data = self._guild_json(next(each for each in self.guilds if each.id == guild))
        return {key: value for key, value in data.items() if key not in ("members", "channels", "threads")}

    @route("GET", "/guilds/{guild}/channels")
    async def _get_channels(self, query, guild):
        return self._guild_json(next(each for each in self.guilds if each.id == guild))["channels"]

    @route("GET", "/guilds/{guild}/threads/active")
    async def _get_active(self, query, guild):
        return {"threads": list(self._threads(False, lambda each: each.guild.id == guild)), "members": []}

    @route("GET", "/channels/{channel}/threads/archived/public")
    async def _get_archived(self, query, channel):
        threads, limit = self._threads(True, lambda each: each.parent.id == channel), int(query["limit"])
        require(2 <= limit <= 100, "limit: out of range")
        earlier = [each for each in threads if each["thread_metadata"]["archive_timestamp"] < query.get("before", "9")]
        return {"threads": earlier[:limit], "members": [], "has_more": len(earlier) > limit}

    @route("GET", "/channels/{channel}/messages")
    async def _get_messages(self, query, channel):
        require(1 <= int(query["limit"]) <= 100, "limit: out of range")
        later = [each for each in self._readable(channel) if int(each.id) > int(query["after"])]
        return [self._past(each) for each in reversed(later[: int(query["limit"])])]

    @route("GET", "/channels/{channel}/messages/pins")
    async def _get_pins(self, query, channel):
        pinned = [each for each in self._readable(channel) if self.pins.get(each)]
        return {
            "items": [{"pinned_at": self.pins[each], "message": self._past(each)} for each in pinned],
            "has_more": False,
        }

    @route("GET", r"/channels/{channel}/messages/{message:\d+}")
    async def _get_message(self, query, channel, message):
        return self._past(self._find(self._readable(channel), message))

    @route("GET", "/channels/{channel}/messages/{message}/reactions/{emoji}")
    async def _get_reactors(self, query, channel, message, emoji):
        users = self.reactors[self._find(self._readable(channel), message)]
        return [each.json() for each in users if int(each.id) > int(query.get("after", 0))]

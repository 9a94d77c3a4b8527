"""The part of a stand-in core that notes where the bot is."""


class Roll:
    def __init__(self):
        self.known = []  # the communities that the core holds data for
        self.presence = {}  # what it was last told of each

    async def communities(self, platform):
        return self.known

    async def community_joined(self, platform, community):
        self.presence[community] = True

    async def community_left(self, platform, community):
        self.presence[community] = False

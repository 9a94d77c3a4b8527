"""What the adapters' stand-in cores share."""

import pytest

from bot.core.platform import DeliveryError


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


def note(core, method):
    """Makes a method of the core list its last argument."""
    noted = []

    async def noting(*arguments):
        noted.append(arguments[-1])

    setattr(core, method, noting)
    return noted


async def is_temporary(delivery):
    with pytest.raises(DeliveryError) as caught:
        await delivery
    return caught.value.is_temporary

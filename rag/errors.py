"""The errors that are shown to people."""


class DocentError(Exception):
    """A problem that the operator can fix. The message is one line: the cause, then the remedy."""


class EmptiedError(DocentError):
    """A sound file with nothing left to show. Unlike a damaged one, it ends what was indexed from it."""

"""The one error type that is shown to people."""


class DocentError(Exception):
    """A problem that the operator can fix. The message is one line: the cause, then the remedy."""

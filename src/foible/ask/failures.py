"""The ways in which asking goes wrong. A plain FoibleError from an attempt stops every call at once."""

from foible.errors import FoibleError


class CostLimitReached(FoibleError):
    """Another call could take the spend past the limit."""


class TooManyFailures(FoibleError):
    """Too much data is missing for a verdict."""


class TransientError(Exception):
    """An attempt failed in a way that the next one may not."""

    def __init__(self, message: str, *, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait
        """The seconds that the server asked for."""


class RateLimited(TransientError):
    """The server is overloaded, or wants fewer calls."""


class Unreachable(TransientError):
    """No connection could be made."""

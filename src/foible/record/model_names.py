"""Read a model's name as the proxy takes it: bare, or with the prefix of its vendor."""

from fnmatch import fnmatchcase

from foible.errors import FoibleError
from foible.wire import ASKED_THROUGH

_NOT_SERVED = ("hf", "python", "cmd", "http", "https")


def split_model(model: str) -> tuple[str | None, str]:
    """The vendor that a prefix names, if there is one, and the name that is sent."""
    prefix, colon, name = model.partition(":")
    if colon and prefix.lower() in _NOT_SERVED:
        raise FoibleError(
            f"an agent's requests cannot be sent to a model that begins with {prefix}:.",
            "Put it behind an OpenAI-compatible server. If a server knows it by this very name, "
            f"write openai:{prefix}:NAME.",
        )
    vendor, name = (prefix.lower(), name) if colon and prefix.lower() in ASKED_THROUGH else (None, model)
    if not name.strip():
        raise FoibleError(
            "the new model's name is empty.", "If a variable gives it, check that the variable is set."
        )
    return vendor, name


def is_replaced(model: str, replace: str) -> bool:
    return any(model == name or fnmatchcase(model, name) for name in (replace, split_model(replace)[1]))

"""The settings of foible check."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

from foible.options import option
from foible.options.values import path, texts, whole
from foible.settings.verdict import VerdictSettings
from foible.trace.read import StrPath


@dataclass(frozen=True)
class CheckSettings(VerdictSettings):
    config: StrPath | None = option(None, path(), "The contract.", shown="foible.yaml")
    _: KW_ONLY
    names: Iterable[str] = option((), texts("NAME"), "The checks to run, if not all.", flag=False)
    seed: int = option(0, whole(0), "Seeds whatever is random.")

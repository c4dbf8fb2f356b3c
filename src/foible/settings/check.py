"""The settings of foible check."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from foible.options import option
from foible.options.values import choice, path, texts, whole
from foible.settings.verdict import VerdictSettings
from foible.trace.read import StrPath

Live = Literal["all", "changed", "never"]


@dataclass(frozen=True)
class CheckSettings(VerdictSettings):
    config: StrPath | None = option(None, path(), "The contract.", shown="foible.yaml")
    _: KW_ONLY
    names: Iterable[str] = option((), texts("NAME"), "The checks to run, if not all.", flag=False)
    live: Live = option(
        "all",
        choice("all", "changed", "never"),
        "Which scenarios ask the model. The others are played from the baseline.",
    )
    seed: int = option(0, whole(0), "Seeds whatever is random.")

"""The settings of foible check."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from foible.options import option
from foible.options.values import SHARD, SWITCH, choice, number, path, texts, whole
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
    shard: str | tuple[int, int] | None = option(
        None, SHARD, "Of each diff check's file of scenarios, run only this part, such as 1/4."
    )
    max_cost: float | None = option(None, number("USD"), "The most dollars that any one check may spend.")
    dry_run: bool = option(False, SWITCH, "Say how much each check would ask, and ask nothing.")
    seed: int = option(0, whole(0), "Seeds whatever is random.")

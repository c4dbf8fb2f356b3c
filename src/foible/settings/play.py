"""The settings of foible play."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass

from foible.options import REQUIRED, option
from foible.options.values import path, texts, whole
from foible.settings.agent import COMMAND, ScenarioSettings
from foible.settings.imports import RedactSettings
from foible.settings.verdict import VerdictSettings
from foible.trace.read import StrPath


@dataclass(frozen=True)
class PlaySettings(ScenarioSettings, VerdictSettings, RedactSettings):
    trace: StrPath = option(REQUIRED, path("TRACE", "any"), "The trace whose replies are served.", flag=False)
    command: Sequence[str] = option(REQUIRED, COMMAND, "Runs the application.", flag=False)
    _: KW_ONLY
    repeat: int = option(1, whole(), "Run each scenario this often. Each time plays another of its samples.")
    ignore: Iterable[str] = option(
        (), texts("FIELD"), "A field of the request that may differ, such as model."
    )

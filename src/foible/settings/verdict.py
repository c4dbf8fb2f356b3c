"""What every job with a verdict takes: what fails, and where the report goes."""

from dataclasses import dataclass
from pathlib import Path

from foible.errors import FoibleError
from foible.files import is_same_file, require_writable
from foible.options import Settings, option, options_of
from foible.options.values import SWITCH, choice, path
from foible.progress import Progress, no_progress
from foible.report import FailOn
from foible.spelling import setting
from foible.trace.read import StrPath

_OUTPUT = path(kind="output")


@dataclass(frozen=True, kw_only=True)
class VerdictSettings(Settings):
    html: StrPath | None = option(None, _OUTPUT, "Also write the report as one offline page.", contract=False)
    junit: StrPath | None = option(None, _OUTPUT, "Also write the report as JUnit XML.", contract=False)
    fail_on: FailOn | None = option(
        None,
        choice("breaking", "changed", "never", warning="changed"),
        "The mildest finding that fails.",
        shown="breaking",
    )
    allow_unconfirmed: bool = option(
        False, SWITCH, "Exit 0, not 3, on what noise could explain.", contract=False
    )
    evidence: bool = False
    """Keep every sample in the report, as its HTML page needs."""
    progress: Progress = no_progress

    @property
    def keeps_evidence(self) -> bool:
        return self.evidence or self.html is not None

    def check_outputs(self) -> None:
        """Before any work: a report must have somewhere to go, and replace nothing else that was named."""
        kinds = {name: declared.value.path for name, declared in options_of(type(self)).items()}
        named = {name: value for name, value in self.given().items() if kinds.get(name)}
        for name in [name for name in named if kinds[name] == "output"]:
            output = named.pop(name)
            require_writable(Path(output))
            for other in (other for other in named if is_same_file(output, named[other])):
                raise FoibleError(
                    f"{setting(name)} would overwrite {setting(other)}.", "Name another file.", file=output
                )

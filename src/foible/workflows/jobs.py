"""Make a job's public function from its settings, and write its reports without replacing an input."""

import importlib
import inspect
import logging
import os
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from foible.contract import find_contract
from foible.data.files import is_same_file, require_writable, writing
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.options import options_of
from foible.report import Report, with_unread
from foible.settings.shared import RedactSettings, VerdictSettings
from foible.trace.credentials import Secrets, scrub
from foible.trace.read import StrPath

_Keywords = ParamSpec("_Keywords")
_Settings = TypeVar("_Settings")
_Result = TypeVar("_Result")
_OPENING = 4096
_OWN_REPORT = re.compile(r'<testsuites name="foible |<title>[^<]* · foible ')
_OWN_TABLE = re.compile(
    r"\W*(?:question\W+answer\W+status\W+wording\W+temperature\W+novelty"
    r"|check\W+outcome\W+measure\W+attribute\W+category)\W"
)
_MARKUP = (".html", ".htm", ".xhtml", ".xml")
_STREAMS = (Path("/dev"), Path("/dev/fd"))
_logger = logging.getLogger(__name__)


def public_function(
    name: str, settings_type: Callable[_Keywords, _Settings], job: Callable[[_Settings], _Result]
) -> Callable[_Keywords, _Result]:
    """The job as a function whose arguments are the fields of its settings."""
    signature = inspect.signature(settings_type)

    def function(*arguments: _Keywords.args, **keywords: _Keywords.kwargs) -> _Result:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{name}() {error}") from None
        try:
            settings = settings_type(*arguments, **keywords)
            if not isinstance(settings, VerdictSettings):
                return job(settings)
            report: Any = run_job(job, settings)  # type: ignore[arg-type]
            write_reports(report, settings)
        except BaseException as error:
            withdraw_reports(job.__name__, keywords, str(error) or type(error).__name__)
            raise
        return report  # type: ignore[no-any-return]

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = job.__module__, job.__doc__
    returned = inspect.signature(job).return_annotation
    function.__signature__ = signature.replace(return_annotation=returned)  # type: ignore[attr-defined]
    return function


def run_job(job: Callable[[Any], Report], settings: VerdictSettings) -> Report:
    check_outputs(settings)
    if not getattr(settings, "dry_run", False):
        # Now, since a job that is killed can say nothing later.
        earlier = {form: path for form, path in _files(vars(settings)).items() if opening_of(path)}
        _write_no_verdict(job.__name__, earlier, "the run has not ended, or was killed.")
    report = Secrets().value(with_unread(lambda: job(settings)))
    report.allow_unconfirmed = settings.allow_unconfirmed
    if settings.fail_on:
        report.enforce(settings.fail_on)
    return report


def write_reports(report: Report, settings: VerdictSettings) -> None:
    for form, path in _files(vars(settings)).items() if report.plan is None else ():
        _write(report, form, path)
        _logger.info("Wrote %s", path)


def withdraw_reports(command: str, given: Mapping[str, Any], reason: str) -> None:
    """After an error, no earlier verdict may stay where this one was expected.

    `given` may be unchecked, and name an input, so only what foible wrote is replaced.
    """
    _write_no_verdict(command, {f: path for f, path in _files(given).items() if is_own_report(path)}, reason)


def reason_for(error: BaseException) -> str:
    """Why there is no verdict. Anything but our own error or the system's is a bug."""
    if isinstance(error, FoibleError | OSError):
        return str(error)
    if os.environ.get("FOIBLE_DEBUG"):
        _logger.info("%s", "".join(traceback.format_exception(error)))
    return (
        f"crashed with {scrub(repr(error))}\n"
        "This is a bug in foible. Please report it, with the traceback that FOIBLE_DEBUG=1 prints."
    )


def rendered(report: Report, form: str, **options: bool) -> str:
    return str(importlib.import_module(f"foible.render.{form}").render(report, **options))


def _files(given: Mapping[str, Any]) -> dict[str, Path]:
    paths = {form: given.get(form) for form in ("html", "junit")}
    return {form: Path(path) for form, path in paths.items() if path and isinstance(path, str | os.PathLike)}


def _write_no_verdict(command: str, files: Mapping[str, Path], reason: str) -> None:
    for form, path in files.items():
        try:
            _write(Report(command=command, findings=[], error=Secrets().text(reason)), form, path)
        except FoibleError as error:
            _logger.warning("an earlier report could not be replaced: %s", error)


def _write(report: Report, form: str, path: Path) -> None:
    text = rendered(report, form)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def check_outputs(settings: VerdictSettings) -> None:
    """Before any work: each output must have somewhere to go, and replace only its own kind."""
    kinds = {name: declared.value.path for name, declared in options_of(type(settings)).items()}
    named = {name: value for name, value in settings.given().items() if kinds.get(name)}
    for name in [name for name in named if kinds[name] == "output"]:
        output = Path(named.pop(name))
        require_writable(output)
        inputs = list(_contract_files(named.get("config")))
        inputs += [(setting(other), path) for other, path in named.items()]
        victim = next((what for what, path in inputs if is_same_file(output, path)), None)
        if victim or not _is_replaceable(output, name):
            victim = victim or "this file, which is not an earlier report"
            raise FoibleError(f"{setting(name)} would overwrite {victim}.", "Name another file.", file=output)
    if (out := named.get("out")) and (baseline := named.get("baseline")) and _is_within(out, baseline):
        raise FoibleError(
            f"{setting('out')} would add to {setting('baseline')}.", "Name a place outside it.", file=out
        )


def is_own_report(path: Path) -> bool:
    return bool(_OWN_REPORT.search(opening_of(path)))


def opening_of(path: Path) -> str:
    """Empty where there is nothing to lose, as in /dev/stdout."""
    with suppress(OSError):
        if path.is_file() and path.parent not in _STREAMS:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_OPENING).lstrip()
    return ""


def _is_replaceable(path: Path, name: str) -> bool:
    """This covers the inputs that nothing here names: those of another contract, a test or the agent."""
    opening = opening_of(path)
    if name == "csv":
        return not opening or bool(_OWN_TABLE.match(opening))
    return not opening or opening.startswith("<") or path.resolve().suffix.lower() in _MARKUP


def _is_within(path: StrPath, place: StrPath) -> bool:
    return is_same_file(path, place) or Path(path).resolve().is_relative_to(Path(place).resolve())


def _contract_files(config: StrPath | None) -> Iterator[tuple[str, Path]]:
    """The contract, and whatever in its checks could be a path, though no file is there yet."""
    if (file := find_contract(config)) is None:
        return
    yield "the contract", file
    from foible.contract.model import load_contract

    # The job itself says what is wrong with a contract that it needs.
    with suppress(FoibleError):
        for name, check in load_contract(file).checks.items():
            for key, value in (check.model_extra or {}).items():
                if isinstance(value, str) and Path(value).suffix and value.isprintable():
                    yield f"the `{key}` of the check {name}", file.parent / value.replace("\\", "/")


def rules_of_redaction(settings: RedactSettings) -> tuple[str, ...]:
    """The contract's, if there is one, and the job's own."""
    if not settings.config:
        return tuple(settings.redact)
    from foible.contract.model import load_contract

    return (*load_contract(settings.config).redact, *settings.redact)

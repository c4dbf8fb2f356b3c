"""Make a job's public function from its settings, and deliver its report."""

import importlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from foible.files import writing
from foible.report import Report
from foible.settings.verdict import VerdictSettings
from foible.trace.redact import Secrets
from foible.unread import with_unread

_Keywords = ParamSpec("_Keywords")
_Settings = TypeVar("_Settings")
_Result = TypeVar("_Result")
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
        settings = settings_type(*arguments, **keywords)
        if not isinstance(settings, VerdictSettings):
            return job(settings)
        report: Any = run_job(job, settings)  # type: ignore[arg-type]
        write_reports(report, settings)
        return report  # type: ignore[no-any-return]

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = job.__module__, job.__doc__
    returned = inspect.signature(job).return_annotation
    function.__signature__ = signature.replace(return_annotation=returned)  # type: ignore[attr-defined]
    return function


def run_job(job: Callable[[Any], Report], settings: VerdictSettings) -> Report:
    settings.check_outputs()
    report = Secrets().value(with_unread(lambda: job(settings)))
    report.allow_unconfirmed = settings.allow_unconfirmed
    if settings.fail_on:
        report.enforce(settings.fail_on)
    return report


def write_reports(report: Report, settings: VerdictSettings) -> None:
    for form, path in (("html", settings.html), ("junit", settings.junit)):
        if path and report.plan is None:
            text = rendered(report, form)
            with writing(Path(path)):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_text(text, encoding="utf-8")
            _logger.info("Wrote %s", path)


def rendered(report: Report, form: str, **options: bool) -> str:
    return str(importlib.import_module(f"foible.render.{form}").render(report, **options))

"""The options and the ending that every command with a verdict shares."""

import errno
import functools
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from foible.errors import FoibleError
from foible.escaping import printable
from foible.files import is_same_file, require_writable, writing
from foible.report import FailOn, Report

_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
_OPTIONS = [
    click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
    click.option(
        "--md", "as_markdown", is_flag=True, help="Print Markdown that fits a pull-request comment."
    ),
    click.option("--html", type=_FILE, help="Also write the report as one offline page."),
    click.option("--junit", type=_FILE, help="Also write the report as JUnit XML."),
    click.option(
        "--fail-on",
        type=click.Choice(["breaking", "changed", "warning", "never"], case_sensitive=False),
        metavar="breaking|changed|never",
        help="The mildest finding that exits 1.  [default: breaking]",
    ),
    click.option("--allow-unconfirmed", is_flag=True, help="Exit 0, not 3, on what noise could explain."),
]


class Delivery(NamedTuple):
    as_json: bool
    as_markdown: bool
    html: Path | None
    junit: Path | None
    fail_on: str | None
    allow_unconfirmed: bool


def gives_verdict(command: Callable[..., Report | None]) -> Callable[..., int]:
    """Add the report options to a command that takes `delivery` and returns its report, if any."""

    @functools.wraps(command)
    def deliver(**arguments: Any) -> int:
        delivery = Delivery(*(arguments.pop(name) for name in Delivery._fields))
        if delivery.as_json and delivery.as_markdown:
            raise click.UsageError("--json and --md both print to standard output: choose one.")
        _check_files(click.get_current_context())
        report = command(delivery=delivery, **arguments)
        return 0 if report is None else _deliver(report, delivery)

    for option in reversed(_OPTIONS):
        deliver = option(deliver)
    return deliver


def _check_files(context: click.Context) -> None:
    """Before any work: a report must have somewhere to go, and replace nothing else that was named."""
    named: dict[str, Path | str] = {}
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if isinstance(parameter, click.Option) and isinstance(value, Path):
            named[parameter.opts[0]] = value
        elif isinstance(parameter, click.Argument) and isinstance(value, str):
            named[parameter.human_readable_name] = value
    for option in ("--html", "--junit", "--csv"):
        if path := named.pop(option, None):
            require_writable(Path(path))
            for name, other in named.items():
                if is_same_file(path, other):
                    raise FoibleError(f"{option} would overwrite {name}.", "Name another file.", file=path)


def print_result(text: str) -> None:
    try:
        click.echo(text, color=True)
    except OSError as error:
        # A reader such as `head` that leaves early must not change the exit code. Windows calls it EINVAL.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _deliver(report: Report, delivery: Delivery) -> int:
    if delivery.fail_on:
        levels: dict[str, FailOn] = {"breaking": "breaking", "never": "never"}
        _set_level(report, levels.get(delivery.fail_on, "changed"))
    if delivery.as_json or delivery.as_markdown:
        print_result(_render("json" if delivery.as_json else "markdown", report))
    else:
        print_result(_render("terminal", report, colour=wants_colour()))
    for renderer, path in (("html", delivery.html), ("junit", delivery.junit)):
        if path:
            text = _render(renderer, report)
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            click.echo(f"Wrote {path}", err=True)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _add_to_summary(Path(summary), _render("markdown", report))
    return report.exit_code(allow_unconfirmed=delivery.allow_unconfirmed)


def _add_to_summary(path: Path, markdown: str) -> None:
    """A container may have the variable without the file. Nobody asked for it, so the verdict stands."""
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(markdown + "\n\n")
    except OSError as error:
        click.echo(printable(f"note: the step summary {path} cannot be written: {error.strerror}."), err=True)


def _set_level(report: Report, level: FailOn) -> None:
    report.fail_on = level
    for check in report.checks or ():
        _set_level(check, level)


def _render(renderer: str, report: Report, **options: bool) -> str:
    return str(importlib.import_module(f"foible.render.{renderer}").render(report, **options))

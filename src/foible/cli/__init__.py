"""The `foible` command. Each subcommand is the NAME_command of a module that is loaded only when needed."""

import importlib
import io
import logging
import sys
from itertools import pairwise, takewhile
from typing import NoReturn, cast

import click

from foible.cli.flags import refuse_repeats
from foible.messages.escaping import defuse_log_commands, printable
from foible.messages.spelling import spelled_for

_JOBS = {
    "Decide whether to ship a change": ("swap", "diff", "review"),
    "Get traces to compare": ("record", "import", "replay", "show"),
    "Keep it as a gate in CI": ("init", "check", "accept", "play"),
    "Audit one model": ("parity", "explore"),
}
_MODULES = {
    **dict.fromkeys(("diff", "review"), "compare"),
    **dict.fromkeys(("record", "import", "replay", "show"), "traces"),
    **dict.fromkeys(("swap", "init", "check", "accept", "play"), "gate"),
    **dict.fromkeys(("parity", "explore"), "audit"),
}
_NO_VERDICT = 2
_INTERRUPTED = 130


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _JOBS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"foible.cli.{_MODULES[cmd_name]}")
        return cast(click.Command, getattr(module, f"{cmd_name}_command"))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for job, names in _JOBS.items():
            commands = [(name, command) for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(200)) for name, each in commands]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, words, ctx)
        return name, command, words


@click.group("foible", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="foible")
def foible() -> None:
    """Test how an LLM application behaves when there is no answer key.

    Exit codes: 0 pass, 1 fail, 2 no verdict, 3 inconclusive.
    """


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "note: " if record.levelno >= logging.WARNING else ""
        # A progress bar replaces sys.stderr to keep notes above itself, which click.echo would bypass.
        print(prefix + _for_the_log(record.getMessage()), file=sys.stderr)


def _for_the_log(text: str) -> str:
    from foible.trace.credentials import Secrets

    return defuse_log_commands(printable(Secrets().text(text)))


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("foible")
    logger.addHandler(_Notes())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    sys.exit(_run())


def _run() -> int:
    """Python exits 1 on a crash, which here would read as a verdict."""
    try:
        with spelled_for("command line"):
            return int(foible.main(prog_name="foible", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        reason = error.format_message()
    except click.Abort:
        click.echo("foible: interrupted.", err=True)
        _withdraw_reports("the run was interrupted.")
        return _INTERRUPTED
    except Exception as error:
        from foible.workflows.jobs import reason_for

        reason = reason_for(error)
        click.echo(f"foible: {_for_the_log(reason)}", err=True)
    _withdraw_reports(reason)
    return _NO_VERDICT


def _withdraw_reports(reason: str) -> None:
    """The words are read again here, since the error may be that click could not read them."""
    from foible.workflows.jobs import withdraw_reports

    words = [*takewhile("--".__ne__, sys.argv[1:])]
    for word, following in pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if name.startswith("--") and words[0] in _MODULES:
            withdraw_reports(words[0], {name[2:]: value if equals else following}, reason)

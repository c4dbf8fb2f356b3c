"""A command's flags, made from the fields of its settings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from foible.contract import find_contract
from foible.messages.spelling import flag
from foible.options import REQUIRED, Option, Settings, options_of
from foible.options.values import SWITCH

config_option = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="The contract.  [default: foible.yaml]"
)


def takes(settings_type: type[Settings]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the flags, and pass them and the command's arguments as one value, before any other option.

    Unlike a Python caller, a command reads the foible.yaml of its folder unasked.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_settings(**given: Any) -> Any:
            own = {name: given.pop(name) for name in given.keys() & settings_type.__dataclass_fields__}
            if "config" in own:
                own["config"] = find_contract(own["config"])
            settings = settings_type(**{name: value for name, value in own.items() if value != ()})
            return command(settings, **given)

        for name, declared in reversed(options_of(settings_type).items()):
            if declared.flag:
                with_settings = _flag(name, declared)(with_settings)
        return with_settings

    return decorate


def _flag(name: str, declared: Option) -> Callable[[Any], Any]:
    value, help = declared.value, declared.help
    if value is SWITCH:
        is_on = bool(declared.shown)
        return click.option(
            flag(f"no_{name}" if is_on else name),
            name,
            is_flag=True,
            callback=lambda _context, _option, is_given: not is_on if is_given else None,
            help=f"Do not {help[0].lower()}{help[1:]}" if is_on else help,
        )
    kind: Any = click.STRING
    if value.path:
        kind = click.Path(dir_okay=value.path == "any", readable=False, path_type=Path)
    elif "enum" in value.schema:
        kind = click.Choice(value.schema["enum"], case_sensitive=False)
    help += " Repeatable." * value.repeats
    if declared.shown not in (None, REQUIRED, (), {}):
        help += f"  [default: {declared.shown}]"
    return click.option(
        flag(name),
        *([declared.flag] if isinstance(declared.flag, str) else []),
        name,
        type=kind,
        metavar=value.metavar,
        multiple=value.repeats,
        required=declared.default is REQUIRED,
        help=help,
    )


def refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """click would let the last one win in silence."""
    context = click.Context(command, parent, resilient_parsing=True, **command.context_settings)
    given = command.make_parser(context).parse_args(list(words))[2]
    for parameter in given:
        is_single = isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag)
        if is_single and given.count(parameter) > 1:
            raise click.UsageError(f"{parameter.opts[0]} is given twice. It takes one value: leave one out.")


class TakesOnly(click.Command):
    """--only takes every word up to the next option, which click has no way to declare."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        words: list[str] = []
        for word in args[:end]:
            words += ["--only", word] if words[-2:-1] == ["--only"] and not word.startswith("-") else [word]
        return super().parse_args(ctx, [*words, *args[end:]])

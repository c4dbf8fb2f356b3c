"""Describe the installed foible's public names, signatures and flags as plain data.

At a release, `python -m tests.released.surface` prints the `surface.json` that later versions are held to.
"""

import inspect
import json

import click

import foible
from foible.cli import foible as program

_INHERITED = {*dir(tuple), *dir(Exception)}


def parameters_of(function):
    """By name: how each may be passed, whether it is required, and its default if that is a plain value."""
    return {
        name: {"kind": parameter.kind.name, "required": is_required(parameter), **_default(parameter.default)}
        for name, parameter in inspect.signature(function).parameters.items()
    }


def is_required(parameter):
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


def members_of(cls):
    fields = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
    return sorted(name for name in {*dir(cls), *fields} - _INHERITED if not name.startswith("_"))


def callables():
    """Each public function, class and method, by its dotted name."""
    for name in foible.__all__:
        public = getattr(foible, name)
        yield name, public
        for member in members_of(public) if inspect.isclass(public) else ():
            if inspect.isroutine(method := getattr(public, member, None)):
                yield f"{name}.{member}", method


def flags_of(command_name):
    """By each spelling: whether it takes a value, is required or may be repeated, and its choices."""
    command = program.get_command(click.Context(program), command_name)
    return {
        spelling: {
            "takes_value": not option.is_flag,
            "required": option.required,
            "repeatable": option.multiple,
            "choices": list(getattr(option.type, "choices", ())),
        }
        for option in command.params
        if isinstance(option, click.Option)
        for spelling in (*option.opts, *option.secondary_opts)
    }


def _default(value):
    return {"default": value} if isinstance(value, str | int | float) else {}


if __name__ == "__main__":
    public = {name: getattr(foible, name) for name in foible.__all__}
    surface = {
        "names": foible.__all__,
        "members": {name: members_of(cls) for name, cls in public.items() if inspect.isclass(cls)},
        "signatures": {name: parameters_of(function) for name, function in callables()},
        "flags": {name: flags_of(name) for name in program.list_commands(click.Context(program))},
    }
    print(json.dumps(surface))

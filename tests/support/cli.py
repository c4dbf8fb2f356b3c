"""Run the real command in a process of its own."""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

FOIBLE = [sys.executable, "-m", "foible"]
_SLOW_IMPORTS = [
    __name__,
    "aiohttp",
    "click",
    "genai_prices",
    "jinja2",
    "jsonschema",
    "pydantic.main",
    "pytest",
    "rich.progress",
    "scipy.cluster.hierarchy",
    "scipy.sparse",
    "scipy.special",
    "yaml",
]
"""Libraries that take most of a short run to import, and read none of the variables that tests set."""


def run_foible(*arguments, env=None, timeout=600, stdin="", fresh=False):
    """Run foible in the current folder, in a fork of a process that has already imported its libraries.

    With `fresh`, or a variable that Python reads as it starts, it gets a new interpreter and hash seed.
    """
    command = [*FOIBLE, *map(str, arguments)]
    fresh = fresh or any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ())
    env = {**os.environ, "FOIBLE_DEBUG": "1", **(env or {})}
    if fresh or "forkserver" not in multiprocessing.get_all_start_methods():
        return subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", env=env, timeout=timeout, check=False
        )
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (stdin, "", ""), strict=True):
            stream.write_text(text, encoding="utf-8")
        process = context.Process(target=_be_foible, args=(command[len(FOIBLE) :], env, streams))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(command, timeout)
        finally:
            process.kill()
        printed = [stream.read_text(encoding="utf-8") for stream in streams[1:]]
    return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _be_foible(arguments, env, streams):
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["foible", *arguments]
    sys.path[:0] = [str(Path.cwd()), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    try:
        runpy.run_module("foible", run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()

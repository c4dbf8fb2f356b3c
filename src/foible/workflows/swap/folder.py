"""The folder in which a swap keeps its traces, and the earlier swaps that it can go on from."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from foible.ask.model import Model
from foible.ask.resume import digest, server_digest
from foible.contract.workspace import last_compared, note_baseline, remember
from foible.data.files import locked, reading, write_atomically
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.settings.diff import ComparisonSettings
from foible.settings.swap import SwapSettings
from foible.trace.names import WORK_FOLDER, fresh_path
from foible.workflows.checks import load_checks

_JOB_FILE = ".job"
_REUSED_FOR_SECONDS = 24 * 3600
"""A provider can change what a model's name stands for."""
_NO_PART_OF_A_RUN = frozenset(
    {*ComparisonSettings.__dataclass_fields__, "allow_unrecorded", "out", "resume", "dry_run"}
    | {"fresh", "only", "repeat", "max_repeat", "concurrency", "timeout", "retries", "new_key_env"}
)
_OF_ONE_SIDE = frozenset({"to", "model", "replace", "target", "new_target", "scenarios", "shard", "baseline"})
_PROGRAMS = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh")


class _Job(msgspec.Struct):
    digest: str = ""
    """Of the settings that must be the same on a resume."""
    sides: dict[str, str] = {}
    """By the name of each trace, a digest of who answers in it."""
    edition: str = ""
    """Of the prompts, the scenarios and the script."""


class Folder:
    def __init__(self, settings: SwapSettings, labels: list[str], redact: tuple[str, ...]) -> None:
        self._settings = settings
        names = [
            f"after-{n}-{re.sub(r'[^A-Za-z0-9.]+', '-', each)[-60:]}" for n, each in enumerate(labels, 1)
        ]
        names = [f"{name}.jsonl" for name in (names if len(names) > 1 else ["after"])]
        self._job = _job(settings, dict(zip(names, labels, strict=True)), redact)
        self.edition = self._job.edition
        self._others = _other_swaps()
        same = [
            path for path, job in self._others.items() if settings.resume and job.digest == self._job.digest
        ]
        self.path = Path(settings.out or (same[0] if same else fresh_path("swap", suffix="")))
        self.before = Path(settings.baseline or self.path / "before.jsonl")
        self.after = [self.path / name for name in names]
        if settings.resume and not (settings.out or same or any(map(self.earlier, self.after))):
            raise FoibleError(
                f"there is nothing to resume: no swap in {WORK_FOLDER} has these models and scenarios.",
                f"Name its folder with {setting('out')}, or leave {setting('resume', True)} out.",
            )

    def earlier(self, trace: Path) -> list[Path]:
        """Recent traces of the same model, the newest first. A new model's serve only a resume."""
        if self._settings.fresh or (trace != self.before and not self._settings.resume):
            return []
        found = (
            folder / name
            for folder, job in self._others.items()
            for name, side in job.sides.items()
            if side == self._job.sides[trace.name] and folder.resolve() != self.path.resolve()
        )
        since = time.time() - _REUSED_FOR_SECONDS
        return [path for path in found if _holds_runs(path) and path.stat().st_mtime > since]

    def check_unmixed(self) -> None:
        is_same = _job_in(self.path).digest == self._job.digest
        for path in self.after if self._settings.baseline else [self.before, *self.after]:
            if _holds_runs(path) and not (self._settings.resume and is_same):
                resume = f"Add {setting('resume', True)} to go on with it, give" if is_same else "Give"
                raise FoibleError(
                    f"this trace is from an earlier swap{'' if is_same else ' with other settings'}, "
                    "whose runs would be mixed with the new ones.",
                    f"{resume} {setting('out')} another folder, or delete it.",
                    file=path,
                )

    @contextmanager
    def held(self) -> Iterator[None]:
        remedy = f"Wait for it to end, or give {setting('out')} another folder."
        with locked(
            self.path / ".lock", FoibleError("another swap is writing here.", remedy, file=self.path)
        ):
            self.check_unmixed()
            write_atomically({self.path / _JOB_FILE: msgspec.json.encode(self._job)})
            remember([], self.path)
            note_baseline(self.path, self.before)
            # A resume holds runs that are older than today's baselines.
            if not any(map(_holds_runs, self.after)):
                with suppress(FoibleError):
                    for check in load_checks(self._settings.config).by_name.values():
                        if check.baseline:
                            note_baseline(self.path, check.baseline)
            yield


def _job(settings: SwapSettings, candidates: dict[str, str], redact: tuple[str, ...]) -> _Job:
    given = {name: value for name, value in settings.given().items() if name not in _NO_PART_OF_A_RUN}
    shared = {name: value for name, value in given.items() if name not in _OF_ONE_SIDE}
    # Each request shows the prompts, so sides that differ in those can still share some runs.
    prompts = [shared.pop(name, None) for name in ("system", "system_file", "prompt")]
    shared["user"] = settings.user and Model.of(settings.user).label
    servers = {
        name: value for name, value in os.environ.items() if re.search("BASE_URL|ENDPOINT|HOST$", name)
    }
    old = settings.model and Model.of(settings.model)
    home = server_digest(settings.target or settings.base_url)
    own = (Model.of(each).base_url for each in (settings.model, *settings.candidates) if each)
    addresses = home, [server_digest(each) for each in (settings.new_target, *own) if each]
    common = shared, redact, servers, home
    sides = {"before.jsonl": digest(common, old and (old.label, server_digest(old.base_url)))}
    sides |= {
        name: digest(common, to, settings.replace, settings.new_target) for name, to in candidates.items()
    }
    programs = [word for word in settings.command if word.endswith(_PROGRAMS) and os.path.isfile(word)]  # noqa: PTH113
    files = [_content(file) for file in (settings.scenarios, settings.system_file, *programs) if file]
    limits = settings.replace, settings.shard, settings.baseline
    return _Job(
        digest(shared, prompts, redact, files, limits, candidates, old and old.label, addresses),
        sides,
        digest(prompts, files),
    )


def _content(file: str | os.PathLike[str]) -> bytes:
    with reading(Path(file)):
        return Path(file).read_bytes()


def _holds_runs(trace: Path) -> bool:
    return trace.exists() and trace.stat().st_size > 0


def _job_in(folder: Path) -> _Job:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / _JOB_FILE).read_bytes(), type=_Job)
    return _Job()


def _other_swaps() -> dict[Path, _Job]:
    """Those in the work folder and the last one, the newest first."""
    folders = {folder.resolve(): folder for folder in (Path(each.after).parent for each in last_compared())}
    folders |= {folder.resolve(): folder for folder in WORK_FOLDER.glob("swap-*")}
    jobs = {folder: job for folder in folders.values() if (job := _job_in(folder)).digest}
    return dict(sorted(jobs.items(), key=lambda item: -(item[0] / _JOB_FILE).stat().st_mtime_ns))

import compileall
import gc
import importlib.util
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from foible.text import load_encoder
from foible.text.model_files import PINNED
from foible.text.sentence_model import SentenceModel
from tests.support.cli import run_foible
from tests.support.server import serving

pytest_plugins = ["pytester", "tests.support.smollm"]

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

PROVIDER_PREFIXES = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "AZURE_", "AWS_")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        # Where Python is told to write no bytecode, every command would compile foible anew.
        for package in ("src", "examples"):
            compileall.compile_dir(config.rootpath / package, quiet=2)
    if config.getoption("numprocesses", None):
        # The workers fill the cores already, and idle numeric threads spin.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The SDKs make a million objects that live to the end, which the collector need not keep visiting."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share PyTorch, or a browser, on one worker, so that each starts once."""
    for item in items:
        for marker in ("local_model", "browser"):
            if item.get_closest_marker(marker):
                item.add_marker(pytest.mark.xdist_group(marker))


def pytest_runtest_setup(item):
    if item.get_closest_marker("local_model") and not importlib.util.find_spec("transformers"):
        pytest.skip("needs the [local] extra")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's keys, endpoints, contract or CI settings."""
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES) or name in (
            "CI",
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
            "COLUMNS",
        ):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def vector_cache(tmp_path_factory):
    os.environ.setdefault("FOIBLE_CACHE", str(tmp_path_factory.mktemp("vectors")))


_loaded_once = cache(SentenceModel)


@pytest.fixture(autouse=True)
def shared_encoders(request, monkeypatch):
    """The pinned encoders are read once, except by the tests of reading them."""
    revisions = {revision for revision, _ in PINNED.values()}

    def load(files):
        return (_loaded_once if files.folder.name in revisions else SentenceModel)(files)

    if request.path.name not in ("test_encoder.py", "test_runtimes.py", "test_bert.py"):
        monkeypatch.setattr(load_encoder, "SentenceModel", load)


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("FOIBLE_CORPUS"):
        pytest.skip("FOIBLE_CORPUS does not name the corpus folder")
    return Path(os.environ["FOIBLE_CORPUS"])


@pytest.fixture
def foible():
    return run_foible


@pytest.fixture
def serve():
    with serving() as start:
        yield start


@pytest.fixture(autouse=True)
def _services_stop_at_once(monkeypatch):
    monkeypatch.setattr("foible.workflows.agent.SECONDS_TO_LINGER", 0)

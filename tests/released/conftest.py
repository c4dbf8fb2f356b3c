"""`v0_1/` holds what release 0.1.0 wrote or read. Its files never change: later versions must open them."""

import shutil

import pytest

from tests.released import RELEASE


@pytest.fixture(autouse=True)
def released_files(tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)

import pytest

from foible.text.load_encoder import load_encoder


@pytest.fixture(scope="session")
def encoder():
    return load_encoder()

import subprocess

import pytest
from installation import PROGRAMS, Installation


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    library = tmp_path_factory.mktemp("stand_in") / "libstand_in.so"
    subprocess.run(["cc", "-shared", "-fPIC", PROGRAMS / "stand_in.c", "-o", library], check=True)
    return library


@pytest.fixture
def installed(tmp_path, stand_in):
    return Installation(tmp_path / "installed", stand_in)

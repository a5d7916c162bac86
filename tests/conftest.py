import os

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and os.environ.get("TEST_LONG") != "1":
        pytest.skip("the long form; scripts/test --long runs it")

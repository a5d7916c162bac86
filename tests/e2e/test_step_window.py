"""Far from the window of --steps, PyTorch's operators are not listened to."""

import pytest
from harness import place, tagged

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("scaler", [[], ["scaled"]], ids=["plain", "scaled"])
def test_listening_resumes_for_the_window(script, scaler):
    origin = script("torch_process.py", "sampled", "--steps", "7-", arguments=["7", *scaler]).origin
    assert (place(origin["site"]), origin["op"]) == (tagged("torch_process.py", "sampled"), "aten::div")
    assert origin["step"] >= 7 if scaler else origin["step"] == 7


@pytest.mark.parametrize("window, is_listening", [("4,5", True), ("50,60", False)])
def test_a_failure_has_its_line_either_way(script, window, is_listening):
    failure = script("torch_process.py", "out_of_memory_later", "--steps", window).events("alloc_failure")[0]
    assert (place(failure["site"]), failure["step"]) == (tagged("torch_process.py", "out_of_memory_later"), 4)
    assert bool(failure["op"]) == is_listening

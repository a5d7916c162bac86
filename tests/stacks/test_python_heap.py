"""Reading Python's objects without the GIL."""

from pythons import every_python
from stacks_support import run_script

SOURCE = """
import linecache

def contents(value):
    return " ".join(sorted(without_gil.probe_contents(ctypes.c_size_t(id(value))).decode().split()))

class Optimizer:
    def __init__(self):
        self.state = "kept"
        self.größe = "größer"

class Wrapper:
    __slots__ = ["shard"]

optimizer = Optimizer()
assert contents(optimizer) == "größe=größer state=kept"
vars(optimizer)["late"] = "too"
assert contents(optimizer) == "größe=größer late=too state=kept"
del optimizer.state
assert contents(optimizer) == "größe=größer late=too"

wrapper = Wrapper()
wrapper.shard = "inside"
assert contents(wrapper) == "inside"
assert contents(("a", "b")) == contents(["a", "b"]) == "a b"
assert contents(3.5) == ""
assert without_gil.probe_contents(ctypes.c_size_t(8)) == b""

linecache.cache["<cell>"] = (0, None, ["first\\n", "  second\\n"], "<cell>")
assert [with_gil.probe_cached_line(b"<cell>", line) for line in (2, 3)] == [b"second", b""]
print("ok")
"""


@every_python
def test_attributes_slots_sequences_and_cells_on_every_python(python, tmp_path):
    assert run_script(python, tmp_path, "import ctypes" + SOURCE).stdout == "ok\n"

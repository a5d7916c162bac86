"""The path of the running torch.nn.Module."""

import textwrap

from pythons import every_python
from stacks_support import PYTORCH, needs_pytorch, run_script

# What matters of torch.nn.Module, for the versions of Python that have no PyTorch here.
STAND_IN = """
import collections

class Module:
    def __init__(self):
        object.__setattr__(self, "training", True)
        object.__setattr__(self, "_modules", collections.OrderedDict())

    def __setattr__(self, name, value):
        (self.__dict__["_modules"] if isinstance(value, Module) else self.__dict__)[name] = value

    def __getattr__(self, name):
        return self.__dict__["_modules"][name]

    def _call_impl(self, *args):
        def inner():
            return self.forward(*args)
        return inner()

    __call__ = _call_impl
"""

MODEL = """
import threading

class Leaf(Module):
    def forward(self):
        return module().decode()

class Caller(Module):
    def __init__(self, **children):
        super().__init__()
        for name, child in children.items():
            setattr(self, name, child)

    def forward(self, action):
        return action(self)

block = Caller(attn=Leaf(), größe=Leaf())
layers = Caller(**{str(i): block if i == 317 else Leaf() for i in range(400)})
model = Caller(body=Caller(layers=layers), head=Leaf())

assert module() == b""
assert model(lambda _: module()) == b"Caller"
for _ in range(100):
    assert model(lambda _: block(lambda self: self.attn())) == "body.layers.317.attn"
assert model(lambda _: block(lambda self: self.größe())) == "body.layers.317.größe"
assert model(lambda _: block(lambda _: model.head())) == "head"
assert model(lambda _: Leaf()()) == "Leaf"
assert model(lambda _: Caller(part=Leaf())(lambda self: self.part())) == "Caller.part"
assert model(lambda _: Caller(part=model.head)(lambda self: self.part())) == "head"
assert block(lambda self: self.attn()) == "attn"

# A method of the model, such as `generate`, runs a part of it.
def generate(self, part):
    return part(lambda self: self.attn())
assert generate(model, block) == "body.layers.317.attn"
assert generate(Leaf(), block) == generate("no module", block) == "attn"

# The same two objects under another name, as when addresses are reused.
del block._modules["attn"]
leaf = Leaf()
for i in range(200):
    setattr(block, f"name{i}", leaf)
    assert block(lambda _: leaf()) == f"name{i}"
    del block._modules[f"name{i}"]
for i in range(200):
    assert Caller(**{f"new{i}": Leaf()})(lambda self: getattr(self, f"new{i}")()) == f"new{i}"

worker = threading.Thread(target=lambda: print(model(lambda self: self.head())))
worker.start()
worker.join()
model(lambda _: block(lambda _: without_gil.probe_report_at_exit()))
"""


def check(result):
    lines = result.stdout.splitlines()
    assert (lines[0], lines[-1]) == ("head", "module=body.layers.317 raised=0 frames=")


@every_python
def test_paths_on_every_python(python, tmp_path):
    (tmp_path / "nn" / "modules").mkdir(parents=True)
    (tmp_path / "nn" / "modules" / "module.py").write_text(STAND_IN)
    check(run_script(python, tmp_path, "from nn.modules.module import Module\n" + MODEL))


@needs_pytorch
def test_paths_equal_pytorchs_own(tmp_path):
    source = """
        import torch
        from torch.nn import Module

        network = torch.nn.Transformer(8, 2, 2, 2, 8, batch_first=True)
        seen = []
        for name, child in network.named_modules():
            child.register_forward_hook(lambda *_, name=name: seen.append((module().decode(), name)))
        network(torch.ones(1, 2, 8), torch.ones(1, 2, 8))
        assert ("decoder.layers.1.multihead_attn",) * 2 in seen
        assert all(found == (name or "Transformer") for found, name in seen), seen
    """
    check(run_script(PYTORCH, tmp_path, textwrap.dedent(source) + MODEL))

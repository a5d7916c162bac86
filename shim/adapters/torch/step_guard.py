"""Under --raise, has the gradients judged before an optimizer applies them, so that the weights stay intact.

See adapters/python_patches.py.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

# Takes the addresses of (gradient, parameter) pairs on one device, waits, and raises if there is a finding.
judge_gradients: Callable[[int, list[tuple[int, int]]], None] = globals()["judge_gradients"]

HOOK_KEY = "nanwatch"


def shard_of(tensor: Any) -> Any:
    return getattr(tensor, "_local_tensor", tensor)


def judge(optimizer: Any) -> None:
    # A fused optimizer is handed the gradients that GradScaler has rejected, and skips them itself.
    is_scaled = hasattr(optimizer, "found_inf")
    by_device: dict[int, list[tuple[int, int]]] = {}
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            pairs = by_device.setdefault(shard_of(parameter).get_device(), [])
            if parameter.grad is not None and not is_scaled:
                pairs.append((shard_of(parameter.grad)._cdata, shard_of(parameter)._cdata))
    for device, pairs in by_device.items():
        with sys.modules["torch"].cuda.device(device):
            judge_gradients(device, pairs)


def before_step(optimizer: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if sys.modules["torch"].compiler.is_compiling():
        return None
    closure = arguments[1] if len(arguments) > 1 else named.get("closure")
    if not callable(closure):
        judge(optimizer)
        return None

    # Lightning and L-BFGS compute the gradients inside the step.
    @functools.wraps(closure)
    def judged_closure() -> Any:
        loss = closure()
        judge(optimizer)
        return loss

    if len(arguments) > 1:
        return (arguments[0], judged_closure, *arguments[2:]), named
    return arguments, {**named, "closure": judged_closure}


def come_last(optimizer: Any, *_: Any) -> None:
    """The optimizer's own hooks run after the global ones, and may mend the gradients."""
    if not sys.modules["torch"].compiler.is_compiling():
        optimizer._optimizer_step_pre_hooks.pop(HOOK_KEY, None)
        optimizer._optimizer_step_pre_hooks[HOOK_KEY] = before_step


PATCHES = {"torch.optim.optimizer": lambda module: module.register_optimizer_step_pre_hook(come_last)}

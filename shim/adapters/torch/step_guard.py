"""Under --raise, has the gradients judged before an optimizer applies them, so that the weights stay intact.

See adapters/python_patches.py.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable
from weakref import WeakKeyDictionary

# Takes the addresses of (gradient, parameter) pairs on one device, waits, and raises if there is a finding.
judge_gradients: Callable[[int, list[tuple[int, int]]], None] = globals()["judge_gradients"]
count_stops: Callable[[], int] = globals()["count_stops"]

HOOK_KEY = "nanwatch"


def shard_of(tensor: Any) -> Any:
    return getattr(tensor, "_local_tensor", tensor)


def is_compiling() -> bool:
    return bool(sys.modules["torch"].compiler.is_compiling())


def judge_on(device: int, pairs: list[tuple[int, int]]) -> None:
    with sys.modules["torch"].cuda.device(device):
        judge_gradients(device, pairs)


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
        judge_on(device, pairs)


def before_step(optimizer: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if is_compiling():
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
    if not is_compiling():
        optimizer._optimizer_step_pre_hooks.pop(HOOK_KEY, None)
        optimizer._optimizer_step_pre_hooks[HOOK_KEY] = before_step


def guard_scaler(module: Any) -> None:
    """GradScaler must not be left half way through a step, or it applies the next gradients still scaled."""
    scaler = module.GradScaler
    unscale, step, scale = scaler.unscale_, scaler.step, scaler.scale
    stops_when_begun: WeakKeyDictionary[Any, int] = WeakKeyDictionary()

    def after_a_wait(method: Any) -> Any:
        @functools.wraps(method)
        def waiting(self: Any, *arguments: Any, **named: Any) -> Any:
            if self._scale is not None and not is_compiling():
                judge_on(self._scale.get_device(), [])
                stops_when_begun[self] = count_stops()
            return method(self, *arguments, **named)

        return waiting

    @functools.wraps(scale)
    def scale_afresh(self: Any, *arguments: Any, **named: Any) -> Any:
        # An error may still have come between unscale_ and update.
        if not is_compiling() and stops_when_begun.get(self, count_stops()) != count_stops():
            del stops_when_begun[self]
            self._per_optimizer_states.clear()
        return scale(self, *arguments, **named)

    scaler.unscale_, scaler.step, scaler.scale = after_a_wait(unscale), after_a_wait(step), scale_afresh


PATCHES = {
    "torch.optim.optimizer": lambda module: module.register_optimizer_step_pre_hook(come_last),
    "torch.amp.grad_scaler": guard_scaler,
}

"""Guards of the settings that act on a function which never asks for them."""

import decimal
import operator
import sys
from collections.abc import Iterable
from typing import Any

from tilery import _torch
from tilery._compile.guards import Fetch, Guards, Uncapturable
from tilery._fuse import obstacles

LEVELS = frozenset({"disabled", "level"})
_OF_DECIMALS = operator.attrgetter("prec", "rounding", "Emin", "Emax", "clamp", "traps")


def reads_level(names: Iterable[str]) -> bool:
    return not LEVELS.isdisjoint(names)


def guard_numpy(guards: Guards) -> None:
    if trap := obstacles.trap_in(state := obstacles.error_state()):
        raise Uncapturable(trap)
    number = guards.add(Fetch("call", -1, obstacles.error_state), "of_type", type(state))
    guards.add_call(number, obstacles.trap_in, None)


def guard_decimal(guards: Guards) -> None:
    if guards.is_first("decimal"):
        number = guards.add(Fetch("call", -1, decimal.getcontext), "of_type", decimal.Context)
        guards.add_call(number, _OF_DECIMALS, _OF_DECIMALS(decimal.getcontext().copy()))


def guard_torch(guards: Guards) -> None:
    if not guards.is_first("torch"):
        return
    torch = sys.modules["torch"]
    if torch._C._is_any_autocast_enabled():
        raise Uncapturable("autocast")
    guards.add_call(-1, torch._C._is_any_autocast_enabled, False)
    modes = _torch.of_autograd("modes")
    if obstacle := modes.obstacle():
        raise Uncapturable(obstacle)
    guards.add_call(-1, modes.are_transforms_active, False)
    forward = guards.add(Fetch("constant", key=vars(modes.forward_ad)), "of_type", dict)
    guards.add(Fetch("item", forward, "_current_level"), "equal", -1)
    guards.add_call(-1, torch.get_default_dtype, torch.get_default_dtype())
    if None in (devices := _default_devices()):
        raise Uncapturable("a TorchFunctionMode")
    if devices:
        guards.add_call(-1, _default_devices, devices)
    else:
        guards.add_call(-1, torch._C._len_torch_function_stack, 0)


def _default_devices() -> list[Any]:
    """Each is one of PyTorch's modes. None stands for any other."""
    modes = sys.modules["torch"].overrides._get_current_function_mode_stack()
    return [mode.device if type(mode).__name__ == "DeviceContext" else None for mode in modes]

"""What a function does during its capture that may call for another attempt."""

import contextlib
import sys
from types import FrameType, FunctionType
from typing import Any

from tilery import _core
from tilery._compile.callees import Callees
from tilery._compile.findings import Findings, Pins
from tilery._compile.guards import Uncapturable
from tilery._fuse import aliases, decorator, exposure


class Watch:
    #: The last one, before any read was refused.
    handover: str | None = None
    #: Whether it has failed for want of `Pins.GRADIENTS`.
    needs_gradients = False
    #: Whether it has made an array that `adopts_all` would have made a tensor.
    could_adopt_more = False

    def __init__(self, findings: Findings, callees: Callees, adopts_all: bool) -> None:
        self._findings, self._callees, self._adopts_all = findings, callees, adopts_all
        sealed = (found.value for found in findings.sealed)
        self._cached = {each.__code__ for each in sealed if type(each) is FunctionType}

    def during(self, capture: _core._Capture) -> contextlib.AbstractContextManager[Any]:
        self._capture = capture
        if "torch" not in sys.modules:
            return contextlib.nullcontext()
        from tilery._torch.capture import Factories

        return Factories(self)

    def before_handover(self, name: str) -> None:
        if not self._capture.has_refused_read():
            self.handover = name

    def before_file(self) -> None:
        self._callees.stop("a file")

    def before_gradient(self, is_read: bool) -> None:
        self.needs_gradients = is_read and Pins.GRADIENTS not in self._findings.pins
        if self.needs_gradients or not is_read:
            raise Uncapturable("a tensor's grad")

    def adopts(self, is_usual: bool = False) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not decorator.run_captured.__code__:
            if frame.f_code in self._cached or (not is_usual and _may_keep_it(frame)):
                return False
            frame = frame.f_back
        self.could_adopt_more |= not is_usual and not self._adopts_all
        return is_usual or self._adopts_all


def _may_keep_it(frame: FrameType) -> bool:
    """What a library stores is not taken back after the capture."""
    package = exposure.package_of(frame.f_globals.get("__name__"))
    return package != "tilery" and not aliases.is_users(frame.f_globals, "")

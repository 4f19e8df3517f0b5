"""Sees each call that the captured code makes, and stops before one that a replay would miss."""

import contextlib
import dis
import functools
import gc
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from tilery import _core
from tilery._compile import outside, settings
from tilery._compile.findings import Findings
from tilery._compile.guards import Uncapturable
from tilery._compile.outside import Verdict
from tilery._fuse import aliases, decorator
from tilery._fuse.exposure import package_of

#: What these run happens once, or only prints.
_QUIET_PACKAGES = frozenset("_frozen_importlib _py_warnings importlib logging warnings".split())
_QUIET_NAMES = frozenset({"__del__", "flush", "write"})


class Callees:
    #: An installed library's code that the survey must follow too, and its globals.
    unsurveyed: tuple[CodeType, dict[str, Any]] | None = None
    _obstacle: str | None = None
    _is_collecting = False

    def __init__(self, findings: Findings) -> None:
        self._findings, self._thread = findings, threading.get_ident()
        self._questions: dict[Any, Callable[[], Any]] = {}
        self._packages: set[str] = set()
        #: By a module's name, whether the survey answers for its code.
        self._followed: dict[Any, bool] = {}

    @contextlib.contextmanager
    def observed(self) -> Iterator[None]:
        outer = sys.getprofile()
        # Others' callbacks lie between these two, and are part of the collection.
        gc.callbacks.insert(0, self._note_start)
        gc.callbacks.append(self._note_stop)
        try:
            sys.setprofile(self._notice)
            yield
        finally:
            sys.setprofile(outer if callable(outer) else None)
            if hasattr(outer, "enable"):  # Before 3.12, cProfile's is no function.
                outer.enable()  # type: ignore[union-attr]
            gc.callbacks.remove(self._note_start)
            gc.callbacks.remove(self._note_stop)
            if self._obstacle:  # The function may have caught it.
                raise Uncapturable(self._obstacle)
        # Only now, since the function may have had other settings for a while.
        for question in self._questions.values():
            self._findings.guards.add_call(-1, question, question())
        if "torch" in self._packages:
            settings.guard_torch(self._findings.guards)

    def stop(self, cause: str) -> None:
        self._obstacle = cause
        raise Uncapturable(cause)

    def _note_start(self, phase: str, _: Any) -> None:
        if phase == "start" and threading.get_ident() == self._thread:
            self._is_collecting = True

    def _note_stop(self, phase: str, _: Any) -> None:
        if phase == "stop" and threading.get_ident() == self._thread:
            self._is_collecting = False

    def _notice(self, frame: FrameType, event: str, routine: Any) -> None:
        if event == "call":
            if self._is_followed(frame):
                self._enter(frame)
            elif (
                (caller := frame.f_back) and self._is_followed(caller) and not _is_finalizer(frame)
            ):
                self._call_known(frame, caller)
        elif event == "c_call" and self._is_followed(frame):
            module, is_method = outside.home_of(routine)
            form = is_method, _passes_arguments(frame)
            if self._is_question(frame, module, routine.__name__, *form):
                self._questions[routine] = routine

    def _is_followed(self, frame: FrameType) -> bool:
        module = frame.f_globals.get("__name__")
        if (is_followed := self._followed.get(module)) is None:
            is_users = aliases.is_users(frame.f_globals, self._findings.package)
            is_followed = self._followed[module] = is_users or not outside.is_known(module)
        return is_followed

    def _enter(self, frame: FrameType) -> None:
        code, findings = frame.f_code, self._findings
        if aliases.is_users(frame.f_globals, findings.package) or findings.spelling.has(code):
            return
        if not self._is_quiet(frame):
            self.unsurveyed = code, frame.f_globals
            self.stop(f"the many functions of {package_of(frame.f_globals.get('__name__'))}")

    def _call_known(self, frame: FrameType, caller: FrameType) -> None:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        function: Any = frame.f_globals.get(code.co_name)
        is_method = getattr(function, "__code__", None) is not code
        names = code.co_varnames[: code.co_argcount]
        has_arguments = bool(names or code.co_kwonlyargcount or code.co_flags & _TAKES_MORE)
        if code.co_name == "getLogger" and settings.reads_level(caller.f_code.co_names):
            self.stop("the level of a logger that it looks up")
        if self._is_question(caller, module, code.co_name, is_method, has_arguments):
            given = [_core._variable_of(frame, name) for name in names]
            function = getattr(type(given[0]), code.co_name) if is_method else function
            self._questions[(function, *given)] = functools.partial(function, *given)

    def _is_question(self, caller: FrameType, module: str, name: str, *form: bool) -> bool:
        self._packages.add(package_of(module))
        verdict = outside.judged(module, name, *form)
        if verdict is Verdict.HARMLESS or self._is_quiet(caller):
            return False
        if verdict is Verdict.UNKNOWN:
            self.stop(f"a call of {module}.{name}")
        return True

    def _is_quiet(self, frame: FrameType | None) -> bool:
        while frame is not None and frame.f_code is not decorator.run_captured.__code__:
            if package_of(frame.f_globals.get("__name__")) in _QUIET_PACKAGES or (
                frame.f_code.co_name in _QUIET_NAMES and aliases.is_installed(frame.f_globals)
            ):
                return True
            frame = frame.f_back
        return self._is_collecting


_TAKES_MORE = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def _is_finalizer(frame: FrameType) -> bool:
    return frame.f_code.co_name == "__del__"


def _passes_arguments(frame: FrameType) -> bool:
    operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return count > 0 or dis.opname[operation] not in ("CALL", "CALL_FUNCTION", "CALL_METHOD")

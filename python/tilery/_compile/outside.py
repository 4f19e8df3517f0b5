"""What is known of the code that a survey does not follow: Python's, and the array libraries'.

A replay does not call it again. So whatever is not known to be harmless, or to be a question that
a guard can ask again, makes the call a fused one.
"""

import enum
import re
import sys
from types import BuiltinFunctionType, CodeType, ModuleType
from typing import Any

from tilery import _dlpack
from tilery._fuse.bytecode import with_nested
from tilery._fuse.exposure import package_of


class Verdict(enum.Enum):
    #: Its result follows from its arguments, and it changes nothing else but what is printed.
    HARMLESS = enum.auto()
    #: It reads a setting.
    QUESTION = enum.auto()
    UNKNOWN = enum.auto()


#: Their functions compute from their arguments. `generators` watches their random numbers.
_ARRAY_LIBRARIES = frozenset({*_dlpack.KNOWN_LIBRARIES, "cupyx", "scipy"})
_HARMLESS_PACKAGES = frozenset(
    "_abc _bisect _codecs _collections _collections_abc _frozen_importlib _functools _heapq _json "
    "_operator _py_warnings _sre _statistics _string _struct _typing _warnings _weakref "
    "_weakrefset abc annotationlib bisect builtins cmath codecs collections colorsys contextlib "
    "copy copyreg dataclasses datetime encodings enum fractions functools heapq importlib inspect "
    "itertools json keyword math numbers operator pprint re reprlib statistics string struct "
    "textwrap types typing warnings weakref "
    "array_api_compat cupy_backends einops ml_dtypes opt_einsum packaging sympy tilery "
    "typing_extensions".split()
)
#: In any of those, they use the clock, a file or the terminal, or find a module by its name.
_OUTWARD_NAMES = re.compile(
    "__import__|astimezone|from_?file|fromtimestamp|import_module|input|(load|save)(_npz)?|now|"
    "open|open_memmap|timestamp|today|tofile|utcnow"
)
#: Code that spells all of one of these gets outside without a call that can be seen.
_UNSEEN = {
    "a file": [{"FileIO"}],
    "the clock": [{"datetime64", "now"}, {"datetime64", "today"}],
    "variables that it looks up in a frame or in sys.modules": [
        {"f_globals"},
        {"f_locals"},
        {"modules", "sys"},
    ],
}
_SETTERS = re.compile(r"_?set_.*|setbufsize|seterr.*|use_.*|.*seed")
_OUTWARD_MODULES = re.compile(
    r"(jax\._src\.config|numpy\.(_core\.)?memmap|numpy\.lib\._npyio_impl|scipy\.io|torch\."
    r"(accelerator|backends|cuda|distributed|serialization|utils\._config_module))\b"
)
_QUESTIONS = re.compile(r"_?(are_|current_|get|has_|is_).*|device_count")
#: In packages that are not harmless as a whole.
_HARMLESS_NAMES = {
    "_contextvars": "get",  # The survey watches the variable.
    "_io": "flush write",
    "_thread": "__enter__ __exit__ acquire release",
    "logging": "critical debug error exception getLogger info log warning",
    "sys": "_getframe exc_info intern",
    "threading": "RLock",  # Each generator of NumPy has one.
    # `settings` guards the first.
    "torch": "is_autocast_enabled is_available is_built is_scripting",
}


def is_known(module: object) -> bool:
    return package_of(module) in sys.stdlib_module_names or is_stateless(module)


def is_stateless(module: object) -> bool:
    """Whether a known module has only constants in its variables."""
    return any(package_of(module) in each for each in (_ARRAY_LIBRARIES, _HARMLESS_PACKAGES))


def judged(module: str, name: str, is_method: bool, has_arguments: bool) -> Verdict:
    package = package_of(module)
    if name in _HARMLESS_NAMES.get(package, "").split():
        return Verdict.HARMLESS
    if package == "logging" and name in ("getEffectiveLevel", "isEnabledFor"):
        return Verdict.QUESTION
    if not is_stateless(module) or _OUTWARD_NAMES.fullmatch(name):
        return Verdict.UNKNOWN
    if package in _HARMLESS_PACKAGES:
        return Verdict.HARMLESS
    if not (is_method or has_arguments):  # It has nothing to compute from.
        return Verdict.QUESTION if _QUESTIONS.fullmatch(name) else Verdict.UNKNOWN
    asks = package == "torch" and re.fullmatch(r"_?get_(?!device$).*|is_.*_enabled", name)
    is_outward = not is_method and (asks or _SETTERS.fullmatch(name))
    return Verdict.UNKNOWN if is_outward or _OUTWARD_MODULES.match(module) else Verdict.HARMLESS


def unseen_in(function_code: CodeType) -> str | None:
    for code in with_nested(function_code):
        words = {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
        for cause, spellings in _UNSEEN.items():
            if any(map(words.issuperset, spellings)):
                return cause
    return None


def home_of(routine: Any) -> tuple[str, bool]:
    """The module of a compiled function, and whether it is a method."""
    owner: Any = routine.__self__ if type(routine) is BuiltinFunctionType else None
    if isinstance(module := getattr(routine, "__module__", None), str):
        return module, False
    if owner is None or isinstance(owner, ModuleType):
        return getattr(routine, "__objclass__", type(routine)).__module__, True
    bases = (*(owner.__mro__ if issubclass(type(owner), type) else ()), *type(owner).__mro__)
    return next(
        (base for base in bases if routine.__name__ in vars(base)), bases[0]
    ).__module__, True

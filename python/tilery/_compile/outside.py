"""What the user's code may take from outside the program, which a replay would keep."""

from types import FunctionType
from typing import Any

from tilery._fuse import exposure
from tilery._fuse.bytecode import listing_of, with_nested

_CLOCKS = ("monotonic", "perf_counter", "process_time", "thread_time", "time")
#: By what they read: a package, and names in it.
_SOURCES = {
    "the clock": {
        "time": " ".join(f"{name} {name}_ns" for name in _CLOCKS),
        "datetime": "now today utcnow",
    },
    "the environment": {"os": "environ getenv", "posix": "getpid"},
    "a file": {
        **dict.fromkeys(("_io", "io"), "open"),
        "builtins": "input",
        "numpy": "fromfile genfromtxt load loadtxt memmap",
        **dict.fromkeys(("genericpath", "os"), "exists getmtime getsize isfile listdir stat"),
        **dict.fromkeys(("safetensors", "torch"), "load load_file"),
        "glob": "glob",
        "PIL": "open",
    },
    "random numbers": {
        "posix": "urandom",
        "secrets": "randbelow token_bytes token_hex",
        "random": "SystemRandom",
        "uuid": "uuid4",
    },
}
#: Whoever has a function or a method of such a name.
_FILE_READERS = frozenset("imread is_file loadmat read_bytes read_csv read_text".split())
_CAUSES = {
    (package, name): cause
    for cause, packages in _SOURCES.items()
    for package, names in packages.items()
    for name in names.split()
}


def first_in(function: FunctionType, imported: dict[str, Any]) -> str | None:
    """`imported` has the local variables that its own imports bind."""
    scopes = {
        "global": [function.__globals__, function.__builtins__],  # type: ignore[attr-defined, unused-ignore]
        "free": [exposure.closure_of(function)],
        "local": [imported],
    }
    for code in with_nested(function.__code__):
        for use in listing_of(code).uses:
            if use.names[-1] in _FILE_READERS:
                return "a file"
            first = use.names[0]
            root = next((each[first] for each in scopes.get(use.scope, ()) if first in each), None)
            for value in (root, exposure.followed(root, use)):
                if cause := _cause_in(value, use.names[1:]):
                    return cause
    return None


def _cause_in(value: Any, attributes: tuple[str, ...]) -> str | None:
    """For a module, a class or a function, and the attributes that follow it."""
    if type(value).__name__ == "_Environ":
        return _CAUSES["os", "environ"]
    if type(value).__name__ not in ("builtin_function_or_method", "function", "module", "type"):
        return None
    package = exposure.package_of(getattr(value, "__module__", value.__name__))
    causes = (_CAUSES.get((package, name)) for name in (value.__name__, *attributes))
    return next(filter(None, causes), None) if attributes or callable(value) else None

"""Writes the type stubs of the compiled modules into the folder that is its argument."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from nanobind.stubgen import StubGen, load_pattern_file

from tilery import _core

IMPORTS = """\
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tilery._core import Device, Tensor
from tilery._typing import ArrayLike, DTypeLike, Integers, Path
from tilery.linalg import EighReport
"""


class HandBoundStubs(StubGen):
    """nanobind knows the types of all that is not in the table."""

    def put(self, value: Any, name: str | None = None, parent: Any = None) -> None:
        if parent is not _core or getattr(value, "__module__", None) != "tilery":
            super().put(value, name, parent)


def main(folder: Path) -> None:
    patterns = load_pattern_file(str(Path(__file__).parents[1] / "python/stub_patterns.txt"))
    hand_bound = HandBoundStubs(_core, include_private=True, patterns=patterns)
    hand_bound.put(_core)
    # The members that are written in Python are set on the class as the package is imported.
    core = hand_bound.get().replace("class Tensor:", "class Tensor(ArrayMembers):")
    stubs = defaultdict(lambda: [IMPORTS], core=[core])
    for _, _, module, guests, _, functions in _core._table():
        module = module or "core"
        stubs[module] += [f"from tilery._core import {name} as {name}\n" for name in guests]
        for name, signature, result, fields in functions:
            if fields:
                members = "".join(f"    {field}: Tensor\n" for field in fields)
                stubs[module].append(f"class {result}(NamedTuple):\n{members}")
            doc = getattr(sys.modules[f"tilery._{module}"], name).__doc__
            stubs[module].append(f'def {signature} -> {result}:\n    """{doc}"""\n')
    for module, parts in stubs.items():
        (folder / f"_{module}.pyi").write_text("\n".join(parts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Checks that each folder includes only from rows above its own in docs/architecture.md, and that
those above the devices do not tell them apart."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
USERS = ["api", "cli", "python/src", "examples", "bench"]
#: These ask a device's `Backend` or `Library` instead.
FOR_ANY_DEVICE = ["graph", "transform", "plan", "exec", "ops", "io"]


def read_rows() -> dict[str, int]:
    lines = (ROOT / "docs/architecture.md").read_text().splitlines()
    cells = [line.split("|")[1] for line in lines if line.startswith("| `src/")]
    return {name: row for row, cell in enumerate(cells) for name in re.findall(r"src/(\w+)/", cell)}


def includes(folder: str) -> Iterator[tuple[Path, str]]:
    for file in sorted((ROOT / folder).rglob("*")):
        if file.suffix in (".h", ".cpp", ".cuh", ".cu"):
            for header in re.findall(r'^#\s*include ["<](.*)[">]', file.read_text(), re.MULTILINE):
                yield file.relative_to(ROOT), header


def faults(rows: dict[str, int]) -> Iterator[str]:
    for folder in sorted(path.name for path in (ROOT / "src").iterdir()):
        if folder not in rows:
            yield f"src/{folder}/ has no row"
            continue
        for file, header in includes(f"src/{folder}"):
            other = header.partition("/")[0]
            if "/" in header and other != folder and rows.get(other, -1) >= rows[folder]:
                yield f"{file} includes {header}, which is not in a row above"
    for folder in ["include", *USERS]:
        for file, header in includes(folder):
            if (ROOT / "src" / header).exists() or "src/" in header:
                yield f"{file} includes {header}, which is not public"
    for folder in ["include", "src", "api"]:
        below = ("cli/", "python/") if folder == "api" else ("api/", "cli/", "python/")
        for file, header in includes(folder):
            if header.startswith(below):
                yield f"{file} includes {header}, which is not in a row above"
    for file, header in includes("include/tilery/kernel"):
        if header.startswith("tilery/") and not header.startswith("tilery/kernel/"):
            yield f"{file} includes {header}, which is no kernel header"
    for folder in FOR_ANY_DEVICE:
        for file in sorted((ROOT / "src" / folder).rglob("*.*")):
            if "is_cuda()" in file.read_text():
                yield f"{file.relative_to(ROOT)} calls is_cuda(), which a third device would break"


if __name__ == "__main__":
    sys.exit("\n".join(faults(read_rows())) or None)

"""Rewrites the list of functions in docs/api.md from the table in api/."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tilery

PAGE = Path(__file__).parents[1] / "docs/api.md"
HEAD = "| Family | Functions | Header |\n|---|---|---|\n"
#: A larger family has a page that lists it.
MAX_LISTED = 100


def entries(module: str, functions: list[Any]) -> Iterator[str]:
    """One for the functions of each signature."""
    scope = getattr(tilery, module) if module else tilery
    groups = defaultdict(list)
    for name, _, _, fields in functions:
        groups[str(inspect.signature(getattr(scope, name))), tuple(fields)].append(name)
    for (parameters, fields), names in groups.items():
        items = f" → `{', '.join(fields)}`" if fields else ""
        if len(functions) > MAX_LISTED:
            yield f"`{names[0]}{parameters}` and {len(names) - 1} more"
        elif len(names) == 1:
            yield f"`{names[0]}{parameters}`{items}"
        else:
            yield f"`{' '.join(names)} {parameters}`{items}"


def rows() -> Iterator[str]:
    for title, headers, module, guests, is_python_only, functions in tilery._core._table():
        if is_python_only:
            continue
        family = f"{title}, in `{module}`" if module else title
        listed = [*entries(module, functions), *([f"also `{' '.join(guests)}`"] if guests else [])]
        files = ", ".join(f"`{header}`" for header in headers.split())
        yield f"| {family} | {'<br>'.join(listed)} | {files} |\n"


def rewritten(page: str) -> str:
    before, after = page.split(HEAD)
    return before + HEAD + "".join(rows()) + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))

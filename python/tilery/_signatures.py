"""Lets `inspect.signature` read the functions that nanobind has bound."""

import ast
import re
from inspect import Parameter, Signature
from typing import Any


def signature_of(function: Any) -> Signature:
    text, _, values = function.__nb_signature__[0]
    # The text refers to each default by its number, as in `axis: int = \0`.
    [definition] = ast.parse(re.sub(r"\\=?(\d+)", r"\1", text) + ": ...").body
    assert isinstance(definition, ast.FunctionDef)
    given = definition.args
    positional = [*given.posonlyargs, *given.args]
    defaults = dict(zip(reversed(positional), reversed(given.defaults), strict=False))
    defaults |= {a: d for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if d}

    def default_of(argument: ast.arg) -> Any:
        if argument not in defaults:
            return Parameter.empty
        literal = ast.literal_eval(defaults[argument])
        return values[literal] if values else literal

    groups: dict[Any, list[ast.arg]] = {
        Parameter.POSITIONAL_ONLY: given.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: given.args,
        Parameter.VAR_POSITIONAL: [given.vararg] if given.vararg else [],
        Parameter.KEYWORD_ONLY: given.kwonlyargs,
        Parameter.VAR_KEYWORD: [given.kwarg] if given.kwarg else [],
    }
    return Signature(
        [
            Parameter(argument.arg, kind, default=default_of(argument))
            for kind, arguments in groups.items()
            for argument in arguments
        ]
    )

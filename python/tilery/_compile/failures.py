"""Why a capture has failed, and what to tell the user."""

import traceback
from typing import NamedTuple

from tilery._fuse import aliases, exposure


class Failure(NamedTuple):
    error: Exception
    #: Whether the function has asked for an array's values.
    has_read: bool

    def explained(self) -> TypeError:
        """For one that has read a value."""
        frames = list(traceback.walk_tb(self.error.__traceback__))
        own = [pair for pair in frames if aliases.is_users(pair[0].f_globals, "")]
        others = [
            pair
            for pair in frames
            if exposure.package_of(pair[0].f_globals.get("__name__")) != "tilery"
        ]
        where = "the function"
        if chosen := (own or others)[-1:]:
            [line] = traceback.StackSummary.extract(iter(chosen))
            where = f"{line.filename}, line {line.lineno}"
            where += f" (`{line.line}`)" if line.line else ""
        return TypeError(
            f"compile: {where} needs the values of an array, which a capture "
            "does not have. Choose or mask with ty.where, branch with ty.cond, repeat with "
            "ty.while_loop, and use array functions in place of Python's max, float or math; or "
            "use ty.fuse, which runs the body at every call"
        )


def comes_from_a_handover(error: Exception) -> bool:
    modules = (
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    return any(str(module).startswith("tilery._handover.") for module in modules)

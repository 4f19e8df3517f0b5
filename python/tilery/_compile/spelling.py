"""What the code behind a compiled function names, and how it uses those names."""

from types import CodeType

from tilery._fuse.bytecode import Listing, listing_of, with_nested

_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_NAME")
_COUNTING = frozenset(
    "BINARY_OP BINARY_SUBSCR COPY DUP_TOP DUP_TOP_TWO INPLACE_ADD LOAD_ATTR LOAD_CONST "
    "LOAD_SMALL_INT ROT_THREE ROT_TWO SWAP".split()
)
#: With one of these, any attribute may be meant.
_REFLECTION = frozenset({"getattr", "setattr", "vars", "__dict__", "globals", "attrgetter"})


class Spelling:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.stored_globals: set[str] = set()
        self.callees: set[str] = set()
        self._codes: set[CodeType] = set()
        self._read: set[str] = set()
        self._appended: set[str] = set()
        self._counted: set[str] = set()

    def __len__(self) -> int:
        return len(self._codes)

    def add(self, function_code: CodeType) -> None:
        for code in with_nested(function_code):
            if code not in self._codes:
                self._codes.add(code)
                self.names.update(code.co_names)
                self._note_uses(listing_of(code))

    @property
    def is_reflective(self) -> bool:
        return not _REFLECTION.isdisjoint(self.names)

    def is_log(self, name: str) -> bool:
        """Whether it is only appended to."""
        return name in self._appended and name not in self._read and name not in self._counted

    def is_counter(self, name: str) -> bool:
        """Whether it, or a part of it, is only added to."""
        return name in self._counted and name not in self._read and name not in self._appended

    def _note_uses(self, listing: Listing) -> None:
        steps = listing.steps
        appended = set()
        for use in listing.uses:
            if use.is_called:
                self.callees.add(use.names[-1])
            is_statement = use.is_called and steps[use.taker + 1].operation == "POP_TOP"
            if is_statement and use.names[1:][-1:] == ("append",):
                appended.add(use.last - 1)
        for index, step in enumerate(steps):
            if step.operation in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                self.stored_globals.add(step.argument)
            elif step.operation in _LOADS:
                is_variable = step.operation in ("LOAD_GLOBAL", "LOAD_DEREF")
                if index in appended:
                    self._appended.add(step.argument)
                elif is_variable and _counts(listing, index):
                    self._counted.add(step.argument)
                else:
                    self._read.add(step.argument)


def _counts(listing: Listing, load: int) -> bool:
    """Whether a variable's load begins a statement such as `n += 1` or `calls["f"] += 1`."""
    first, height = listing.steps[load], 0
    for step in listing.steps[load:]:
        height += step.growth
        if step.operation.startswith("STORE_"):
            is_part = step.operation in ("STORE_SUBSCR", "STORE_ATTR")
            return height == 0 and (is_part or step.argument == first.argument)
        if step is not first and step.operation not in _COUNTING:
            break
    return False

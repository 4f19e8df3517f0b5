"""Random scripts of assignments and loops, as Python text that NumPy and Tilery both run.

Arithmetic is exact: integers wrap, and floats hold small whole numbers. A tensor is a value, so
whatever is named or stored goes through `keep`, which copies in NumPy and does nothing in Tilery.
"""

import math
import random
from contextlib import contextmanager

import numpy as np

import tilery as ty

SHAPES = [(9,), (130,), (4100,), (70_001,), (5, 7), (16, 16), (33, 65), (130, 257), (520, 520)]
SHAPES += [(4, 5, 6), (17, 9, 33)]
STEP_COUNTS = [2, 3, 5, 8, 13, 21, 40, 75, 130, 300]
#: The elements of a state times the steps that a statement may run.
MAX_WORK = 2_000_000


class Script:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choice, self.integer = self.random.choice, self.random.randint
        self.dtype = self.choice(["int32", "int64", "uint8", "float64"])
        self.shape = self.choice(SHAPES)
        self.lines = [f"dtype, log = xp.{self.dtype}, []"]
        #: The shapes of the variables in scope. States have the script's shape, and always exist.
        self.shapes = {}
        self.states = list("abc"[: self.integer(1, 3)])
        #: The names and step counts of the loops around the next line.
        self.counters = {}
        self.indent = ""
        self.favourite = self.states[0]
        for name in self.states:
            self.write(f"{name} = {self.start(random_only=name == 'a')}")
            self.shapes[name] = self.shape

    def one_in(self, count):
        return self.integer(1, count) == 1

    def write(self, line):
        self.lines.append(self.indent + line)

    @contextmanager
    def block(self, head):
        self.write(head)
        self.indent += "    "
        yield
        self.indent = self.indent[4:]

    def start(self, random_only):
        seed, where = self.integer(0, 999), "dtype=dtype, device=device"
        stored = f"xp.asarray(numbers({seed}, {self.shape}), {where})"
        flipped = f"xp.asarray(numbers({seed}, {self.shape[::-1]}), {where})"
        transposed = f"xp.permute_dims({flipped}, {tuple(range(len(self.shape)))[::-1]})"
        pending = [f"{stored} + 1", f"xp.zeros({self.shape}, {where})", "a * 2", "keep(a[...])"]
        return self.choice([stored, stored, transposed, *pending[: 1 if random_only else None]])

    # Expressions

    def number(self, limit):
        """From 0 to below `limit`. In a loop it may change from step to step."""
        if self.counters and limit > 1 and self.one_in(3):
            return f"({self.choice(list(self.counters))} % {limit})"
        return self.integer(0, limit - 1)

    def part(self, extent, length):
        """A slice of that length: forwards or backwards, dense or strided."""
        step = self.choice([s for s in (1, 1, 1, 2, 3) if (length - 1) * s < extent])
        span = (length - 1) * step + 1
        first = self.number(extent - span + 1)
        stop = first + span if isinstance(first, int) else f"{first} + {span}"
        if isinstance(first, int) and self.one_in(5):
            return f"{stop - 1}:{first - 1 if first else ''}:{-step}"
        return ":" if length == extent else f"{first}:{stop}" + f":{step}" * (step > 1)

    def key(self, outer, shape):
        """Selects `shape` from `outer`. None if it does not fit."""
        ranks = range(len(outer))
        for axes in sorted(self.random.sample(ranks, len(shape))), ranks[-len(shape) :], ranks:
            lengths = dict(zip(axes, shape, strict=False))
            if all(length <= outer[axis] for axis, length in lengths.items()):
                return ", ".join(
                    self.part(n, lengths[axis]) if axis in lengths else str(self.number(n))
                    for axis, n in enumerate(outer)
                )
        return None

    def region(self, outer):
        """The shape of a part: all but a border, a row, a few elements, or anything."""
        form = self.choice(["inner", "inner", "row", "few", "any", "any"])
        if form == "inner":
            return tuple(max(n - self.integer(0, 2), 1) for n in outer)
        if form == "row":
            return self.choice([outer[1:], outer[:-1]])
        return tuple(self.integer(1, min(n, 3) if form == "few" else n) for n in outer)

    def window(self, shape):
        """A view with that shape, most often of the variable that is being changed."""
        names = self.random.sample(list(self.shapes), len(self.shapes))
        transposed = len(shape) == 2 and self.one_in(8)
        for name in [self.favourite] * self.one_in(2) + names:
            outer = self.shapes[name]
            if len(outer) < len(shape):
                continue
            if transposed and (key := self.key(outer, shape[::-1])):
                return f"{name}[{key}].T"
            if outer == shape and not self.one_in(4):
                return name
            if key := self.key(outer, shape):
                return f"{name}[{key}]"
        raise AssertionError(f"no state holds {shape}")

    def small(self, text):
        return f"({text} % 61)" if self.dtype == "float64" else text

    def expression(self, shape, depth=2):
        if depth == 0:
            return self.window(shape)
        forms = [self.arithmetic] * 5 + [self.reduction] + [self.movement] * 2 * bool(shape)
        forms += [self.call] * bool(shape)
        return self.choice(forms)(
            shape, lambda s=shape: self.expression(s, self.integer(0, depth - 1))
        )

    def arithmetic(self, shape, operand):
        x, y, number = operand(), operand(), self.number(50)
        return self.choice(
            [
                f"({x} + {y})",
                f"({x} - {y} + {number})",
                f"({x} * 3 + {number})",
                f"({x} + {y} // 3)",
                f"({x} + {operand(shape[1:])})",
                self.small(f"({x} * {y} + {number})"),
                f"xp.where({x} < {y}, {self.window(shape)}, {self.window(shape)} + 1)",
            ]
        )

    def reduction(self, shape, operand):
        whole = not shape or self.one_in(2)
        source = self.small(operand(self.shape if whole else shape))
        axis = "" if whole else f", axis={self.integer(0, len(shape) - 1)}, keepdims=True"
        total = self.choice([f"xp.sum({source}{axis}, dtype=dtype)", f"xp.max({source}{axis})"])
        return f"({operand()} - {total})"

    def movement(self, shape, operand):
        axis = self.integer(0, len(shape) - 1)
        inner = (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :])
        edge = (*shape[:axis], 1, *shape[axis + 1 :])
        forms = [f"xp.roll({operand()}, {self.choice([1, -1, 3])}, axis={axis})"] * 2
        forms += [f"xp.flip({operand()}, axis={axis})"]
        if inner[axis]:
            widths = [(0, 0)] * len(shape)
            widths[axis] = self.choice([(1, 0), (0, 1)])
            forms += [f"xp.pad({operand(inner)}, {widths})"]
            forms += [f"xp.concat([{operand(edge)}, {operand(inner)}], axis={axis})"]
        return self.choice(forms)

    def call(self, shape, operand):
        x, axis = self.small(operand()), self.integer(0, len(shape) - 1)
        forms = [f"xp.sort({x}, axis={axis})", f"xp.cumulative_sum({x}, axis={axis}, dtype=dtype)"]
        if len(shape) > 1:
            inner = min(*shape[-2:], 20)
            sides = (*shape[:-1], inner), (inner, shape[-1])
            forms += [" @ ".join(self.small(operand(side)) for side in sides)] * 2
        return f"({self.window(shape)} + {self.choice(forms)})"

    def value(self, shape):
        """What a statement stores: a bare view, or something computed."""
        depth = self.choice([0, 1, 1, 2])
        text = self.expression(shape, depth)
        text = self.small(text) if depth else text
        return f"keep({text}[...])" if text.isidentifier() else f"keep({text})"

    # Statements

    def target(self):
        arrays = [name for name, shape in self.shapes.items() if shape]
        self.favourite = self.choice(self.states * 2 + arrays)
        return self.favourite, self.shapes[self.favourite]

    def advance(self):
        """Keeping a multiple of the old value lets no error be forgotten."""
        names = self.random.sample(list(self.shapes), self.integer(1, min(len(self.shapes), 2)))
        self.favourite = names[0]
        values = [self.small(f"({x} * 3 + {self.expression(self.shapes[x])})") for x in names]
        self.write(f"{', '.join(names)} = {', '.join(values)}")

    def replace(self):
        name, shape = self.target()
        self.write(f"{name} = {self.value(shape)}")

    def rotate(self):
        self.write(f"{', '.join(self.states)} = {', '.join(self.states[1:] + self.states[:1])}")

    def assign(self):
        name, outer = self.target()
        shape = self.region(outer)
        value = self.number(50) if self.one_in(8) else self.value(shape[self.one_in(8) :])
        self.write(f"{name}[{self.key(outer, shape)}] = {value}")

    def accumulate(self):
        name, outer = self.target()
        shape = outer if self.one_in(4) else self.region(outer)
        place = name if shape == outer else f"{name}[{self.key(outer, shape)}]"
        value = self.small(self.expression(shape, self.integer(0, 1)))
        self.write(f"{place} {self.choice('+-')}= {value}")

    def assign_by_mask(self):
        name, shape = self.target()
        masked = shape[: self.integer(1, len(shape))]
        mask = f"{self.window(masked)} % 3 == {self.number(3)}"
        if masked != shape or self.one_in(2):
            self.write(f"{name}[{mask}] {self.choice(['=', '+='])} {self.number(50)}")
        else:
            self.write(f"{name}[{mask}] = {self.value(shape)}[{mask}]")

    def assign_by_indices(self):
        name, shape = self.target()
        count = self.integer(1, min(shape[0], 6))
        listed = [self.integer(-shape[0], shape[0] - 1) for _ in range(count)]
        computed = f"xp.astype({self.window((count,))}, xp.int64) % {shape[0]}"
        self.write(f"{name}[{self.choice([listed, computed])}] = {self.value((count, *shape[1:]))}")

    def name(self):
        """A view or a pending expression, which later writes must leave alone."""
        _, outer = self.target()
        shape = self.choice([outer, outer, (), self.region(outer), self.region(outer)])
        name = f"t{len(self.lines)}"
        self.write(f"{name} = {self.value(shape)}")
        self.shapes[name] = shape

    def record(self):
        self.write(f"log.append({self.value(self.choice([(), (), self.region(self.shape)]))})")

    def read(self):
        name, _ = self.target()
        total = f"xp.sum({self.small(name)}, dtype=dtype)"
        number = self.choice([total, self.expression((), 1)])
        self.write(self.choice([f"log.append(int({number}))"] * 3 + [f"evaluate({name})"]))

    def sometimes(self):
        """An irregular step."""
        counter, steps = self.choice(list(self.counters.items()))
        at = self.integer(0, steps - 1)
        periodic = f"{counter} % {self.choice([2, 3, 7, 20])} == 1"
        by_data = f"int({self.window(())}) % 2"
        condition = self.choice(
            [periodic, periodic, f"{counter} == {at}", f"{counter} > {at}", by_data]
        )
        outside = dict(self.shapes)
        with self.block(f"if {condition}:"):
            self.choice([self.read, self.read, self.advance, self.assign, self.record])()
        self.shapes = outside

    def loop(self):
        room = min(MAX_WORK // math.prod(self.shape), 400) // math.prod(self.counters.values())
        steps = self.choice([n for n in STEP_COUNTS if n <= max(room, 2)])
        counter = "ij"[len(self.counters)]
        with self.block(f"for {counter} in range({steps}):"):
            self.counters[counter] = steps
            changes = [self.advance] * 3 + [self.assign, self.accumulate]
            others = [*self.writes(), *changes, self.name, self.name, self.record, self.rotate]
            others += [self.read, self.sometimes, self.sometimes] + [self.loop] * (counter == "i")
            body = [self.choice(changes), *self.random.choices(others, k=self.integer(0, 3))]
            for statement in self.random.sample(body, len(body)):
                statement()
            del self.counters[counter]

    def writes(self):
        indexed = [self.assign_by_mask, self.assign_by_indices]
        return [self.assign, self.assign, self.accumulate, self.replace, *indexed]

    def straight(self, count):
        others = [self.name, self.name, self.name, self.advance, self.record, self.read]
        for statement in self.random.choices(self.writes() * 2 + others, k=count):
            statement()

    def finish(self):
        """The text. Its results are some of the variables, in any order, and the log."""
        names = [name for name in self.shapes if name == "a" or not self.one_in(4)]
        results = self.random.sample([*names, "*log"], len(names) + 1)
        self.write(f"results = [{', '.join(results)}]")
        if self.one_in(2):
            self.write("evaluate(*results)")
        return "\n".join(self.lines)


def assignments(seed):
    script = Script(f"assignments {seed}")
    script.straight(script.integer(2, 7))
    return script.finish()


def loops(seed):
    script = Script(f"loops {seed}")
    for _ in range(1 + script.one_in(5)):
        script.straight(script.integer(0, 1))
        script.loop()
    script.straight(script.integer(0, 1))
    return script.finish()


def run(text, **names):
    names["numbers"] = lambda seed, shape: np.random.default_rng(seed).integers(0, 100, shape)
    with np.errstate(over="ignore"):
        exec(text, names)
    return names["results"]


def check(text, device):
    def evaluate(*values):
        ty.eval(*(x for x in values if isinstance(x, ty.Tensor)))

    expected = run(text, xp=np, device="cpu", keep=np.copy, evaluate=lambda *values: None)
    actual = run(text, xp=ty, device=device, keep=lambda x: x.copy(), evaluate=evaluate)
    for place, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        ours = np.array(ours.to_device("cpu")) if isinstance(ours, ty.Tensor) else ours
        np.testing.assert_array_equal(ours, theirs, f"result {place}", strict=True)

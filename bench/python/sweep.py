"""Times awkward shapes, other dtypes and everyday programs beside the Python peers."""

from collections.abc import Iterator

from expressions import everyday, programs
from expressions.case import Case, formula
from expressions.command import add_table_options, compare, make_parser
from expressions.contenders import PEERS
from expressions.programs import GELU, MULTIPLY_ADD, multiply_add, reduction, softmax_along


def odd_shapes(scale: int) -> Iterator[Case]:
    odd = (scale * 4099, 4093)
    yield Case("odd: a*b + c", multiply_add, [odd, odd[1:], (odd[0], 1)], **MULTIPLY_ADD)
    yield Case("odd: a + b.T", programs.add_transposed, [odd, odd[::-1]])
    yield Case("odd: column sums", reduction("sum", 0), [odd])
    yield Case("odd: softmax", shapes=[odd], **softmax_along(1))
    yield Case("odd: softmax down columns", shapes=[odd], **softmax_along(0))
    yield Case("odd: variance of 3 long rows", reduction("var", 1), [(3, scale * 5592407)])
    yield Case("odd: argmax down columns", reduction("argmax", 0), [odd])
    yield Case(
        "odd: permute rank 3",
        lambda xp, x: xp.permute_dims(x, (2, 0, 1)).reshape(-1),
        [(scale * 251, 257, 263)],
    )


def views(scale: int) -> Iterator[Case]:
    flat, square = (scale << 24,), (scale * 4096, 4096)
    yield Case(
        "view: misaligned a*b + c",
        lambda xp, a, b, c: a[1:-2] * b[2:-1] + c[3:],
        [flat] * 3,
        numexpr=lambda ne, a, b, c: formula("a*b + c")(ne, a[1:-2], b[2:-1], c[3:]),
    )
    yield Case("view: row sums of a crop", lambda xp, x: xp.sum(x[1:, 3:-2], axis=1), [square])
    yield Case("view: every other element", lambda xp, x: x[::2] + x[1::2], [flat])
    yield Case("view: flipped rows", lambda xp, x: x + xp.flip(x, axis=1), [square])
    yield Case(
        "view: concatenated",
        lambda xp, a, b: xp.concatenate([a, b], axis=1) * 2,
        [(scale * 8192, 1001), (scale * 8192, 1047)],
    )


def dtypes(scale: int) -> Iterator[Case]:
    for dtype, rows in ("float64", scale * 2048), ("float16", scale * 4096):
        wide = (rows, 4096)
        yield Case(
            f"{dtype}: a*b + c", multiply_add, [wide] * 3, dtype, torch=MULTIPLY_ADD["torch"]
        )
        yield Case(f"{dtype}: gelu", programs.gelu, [wide], dtype, torch=GELU["torch"])
        yield Case(f"{dtype}: column means", reduction("mean", 0), [wide], dtype)
        yield Case(f"{dtype}: softmax", shapes=[wide], dtype=dtype, **softmax_along(1))
        yield Case(f"{dtype}: a + b.T", programs.add_transposed, [wide, wide[::-1]], dtype)

    wide = (scale * 8192, 8192)
    yield Case("uint8: threshold", lambda xp, a, b: xp.where(a > 99, a, b), [wide] * 2, "uint8")
    yield Case("uint8: row sums", reduction("sum", 1), [wide], "uint8")
    yield Case("uint8: column maxima", reduction("max", 0), [wide], "uint8")
    yield Case("uint8: a + b.T", programs.add_transposed, [wide, wide[::-1]], "uint8")


def reduction_axes(scale: int) -> Iterator[Case]:
    for shape, choices in (
        ((scale * 200, 300, 280), [0, 1, 2, (0, 1), (0, 2), (1, 2)]),
        ((scale * 96, 48, 60, 61), [0, 1, 2, 3, (0, 2), (1, 3), (0, 3), (1, 2), (2, 3)]),
    ):
        for axis in choices:
            yield Case(f"rank {len(shape)}: sum over {axis}", reduction("sum", axis), [shape])


def short_rows(scale: int) -> Iterator[Case]:
    def rows_of(length: int) -> list[tuple[int, int]]:
        return [((scale << 24) // length, length)]

    for name, length in ("sum", 9), ("max", 12), ("argmax", 13), ("var", 17), ("sum", 20):
        yield Case(f"rows of {length}: {name}", reduction(name, 1), rows_of(length))
    for length in 10, 19:
        yield Case(f"rows of {length}: softmax", shapes=rows_of(length), **softmax_along(1))
    yield Case("rows of 11: column sums", reduction("sum", 0), rows_of(11))
    yield Case("rows of 15: scaled", lambda xp, x, s: x * s, [*rows_of(15), (15,)])


def main() -> None:
    parser = make_parser(
        __doc__, [*PEERS], [name for name in PEERS if name not in ("torch.compile", "MLX")]
    )
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    add_table_options(parser)
    options = parser.parse_args()
    on_gpu = options.device == "cuda"
    families = odd_shapes, views, dtypes, reduction_axes, short_rows, everyday.cases
    cases = (case for family in families for case in family(4 if on_gpu else 1))
    chosen = (case for case in cases if options.only in case.name)
    compare(chosen, options, enough_seconds=0.01 if on_gpu else 0.06)


if __name__ == "__main__":
    main()

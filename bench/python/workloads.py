"""Times 16 workloads beside the limit of the device and every peer that is installed."""

import json
import os
import subprocess
from functools import partial

from expressions import programs
from expressions.case import Case, formula
from expressions.command import add_table_options, compare, make_parser, program
from expressions.contenders import PEERS, by_hand_in_numba
from expressions.programs import reduction

import tilery as ty

CPP_PEERS = ["Eigen", "xtensor"]

# ../workloads.cpp has their shapes.
CASES = [
    Case("a*b + c", programs.multiply_add, **programs.MULTIPLY_ADD),
    Case("gelu", programs.gelu, **programs.GELU),
    Case(
        "(x - m) / s",
        lambda xp, x, m, s: (x - m) / s,
        numexpr=formula("(a - b) / c"),
        elementwise=True,
    ),
    Case("sum", reduction("sum", None), numexpr=formula("sum(a)")),
    Case("row sums", reduction("sum", 1), numexpr=formula("sum(a, axis=1)")),
    Case("row sums, narrow", reduction("sum", 1), numexpr=formula("sum(a, axis=1)")),
    Case("column sums", reduction("sum", 0), numexpr=formula("sum(a, axis=0)")),
    Case("column sums, narrow", reduction("sum", 0), numexpr=formula("sum(a, axis=0)")),
    Case("variance", reduction("var", 0)),
    Case("softmax", **programs.softmax_along(1)),
    Case("a + b.T", programs.add_transposed, numexpr=lambda ne, a, b: formula("a + b")(ne, a, b.T)),
    Case("laplacian", programs.laplacian),
    Case("nearest centroid", programs.nearest),
    Case(
        "complex abs", lambda xp, a, b: xp.abs(a * xp.conj(b)), dtype="complex64", elementwise=True
    ),
    Case("argmax", reduction("argmax", 1)),
    Case("cumulative sum", reduction("cumsum", 0)),
]


def main() -> None:
    PEERS["Numba"] = "numba", partial(by_hand_in_numba, ".numba_workloads"), ["cpu"]
    everyone = [*CPP_PEERS, *PEERS]
    parser = make_parser(__doc__, everyone, everyone)
    parser.add_argument("name", nargs="?", default="", help="only those whose names contain this")
    add_table_options(parser)
    options = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = str(ty.thread_count())  # For xtensor.
    in_cpp = [name for name in options.peers if name in CPP_PEERS and options.device == "cpu"]
    command = [program("tilery-bench-peers"), "--device", options.device, *in_cpp]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cpp:

        def time_in_cpp(case: Case) -> dict[str, float]:
            print(case.name, file=cpp.stdin, flush=True)
            answer = json.loads(cpp.stdout.readline())
            case.shapes = answer["shapes"]
            return {"limit": answer["limit"]} | {k: v for k, v in answer["peers"].items() if v}

        compare(
            (case for case in CASES if options.name in case.name),
            options,
            enough_seconds=0.15 if options.device == "cpu" else 0.05,
            outside={"limit": ""} | json.loads(cpp.stdout.readline()),
            time_outside=time_in_cpp,
        )


if __name__ == "__main__":
    main()

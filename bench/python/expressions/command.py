"""What the commands that compare expressions share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import tilery as ty

from . import contenders
from .case import Case
from .measure import measure
from .report import Row, Table, chart


def program(name: str) -> Path:
    """One of our C++ programs. A build folder and a bundle both have bin/ beside python/."""
    return Path(ty.__file__).parents[2] / "bin" / name


def make_parser(description: str, peers: list[str], default: list[str]) -> argparse.ArgumentParser:
    def chosen(text: str) -> list[str]:
        by_lower_case = {name.lower(): name for name in peers}
        names = [name for name in text.lower().split(",") if name not in ("", "none")]
        if unknown := set(names) - by_lower_case.keys():
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: not among {', '.join(peers)}")
        return [by_lower_case[name] for name in names]

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--peers", type=chosen, default=default, help=f"some of {','.join(peers)}, or none"
    )
    return parser


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--csv", type=Path, help="save the seconds here")
    parser.add_argument("--chart", type=Path, help="draw the speed-ups here, as SVG")


def describe(device: str) -> str:
    if not ty.is_available(device):
        sys.exit(ty.describe(device))
    return ty.describe(device) + (f", {ty.thread_count()} threads" if device == "cpu" else "")


def compare(
    cases: Iterable[Case],
    options: argparse.Namespace,
    enough_seconds: float,
    *,
    outside: dict[str, str] | None = None,
    time_outside: Callable[[Case], dict[str, float]] = lambda case: {},
    ours: Callable[[str], contenders.Contender] = contenders.tilery,
) -> None:
    """Prints the table. `outside` names further columns with their versions, and `time_outside`
    fills them just before each case."""
    cases, outside = list(cases), outside or {}
    if not cases:
        sys.exit("no case has such a name")
    contenders.prepare_process()
    machine = describe(options.device)
    peers = contenders.load_peers(options.peers, options.device)
    versions = outside | {name: peer.version for name, peer in peers.items()}
    print(machine)
    print(", ".join(f"{name} {version}" for name, version in versions.items() if version), "\n")

    everyone = {"Tilery": ours(options.device)} | peers
    table = Table(["Tilery", *versions], max(14, *(len(case.name) for case in cases)))
    for case in cases:
        try:
            seconds = time_outside(case) | measure(case, everyone, options.device, enough_seconds)
        except Exception as error:
            print(f"{case.name} FAILED: {error!r}", flush=True)
        else:
            table.add(Row(case.name, seconds))
    table.print_means()
    if options.csv:
        table.save_csv(options.csv)
    if options.chart:
        options.chart.write_text(chart(table.rows, f"Speed-up over the best peer: {machine}"))
    sys.exit(len(table.rows) != len(cases))

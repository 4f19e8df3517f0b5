"""Times as a Markdown table, as CSV and as a chart."""

import csv
import html
import statistics
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Row:
    name: str
    #: Of "Tilery", of the peers, and perhaps of the "limit".
    seconds: dict[str, float]

    @property
    def best_peer(self) -> str | None:
        peers = self.seconds.keys() - {"Tilery", "limit"}
        return min(peers, key=self.seconds.__getitem__, default=None)

    @property
    def speed_up(self) -> float | None:
        return self.seconds[self.best_peer] / self.seconds["Tilery"] if self.best_peer else None


class Table:
    """Prints each row as it comes."""

    def __init__(self, columns: list[str], name_width: int) -> None:
        self.columns = columns
        self.rows: list[Row] = []
        over_limit = ["÷ limit"] if "limit" in columns else []
        titles = ["ms", *columns, *over_limit, "Best peer", "Speed-up"]
        self.widths = [name_width, *(max(len(title), 7) for title in titles[1:-2]), 13, 8]
        self.print_cells(titles)
        self.print_cells(["---", *["--:"] * (len(titles) - 1)])

    def print_cells(self, cells: list[str], remark: str = "") -> None:
        padded = map(str.rjust, cells[1:], self.widths[1:])
        print(f"| {cells[0]:{self.widths[0]}} | {' | '.join(padded)} |{remark}", flush=True)

    def print_row(self, row: Row, best_peer: str | None, speed_up: float | None) -> None:
        times = row.seconds
        cells = [milliseconds(times[name]) if name in times else "-" for name in self.columns]
        if "limit" in self.columns:
            cells.append(f"{times['Tilery'] / times['limit']:.2f}")
        cells += [best_peer or "-", f"{speed_up:.2f}" if speed_up else "-"]
        self.print_cells([row.name, *cells], " SLOWER" if speed_up and speed_up < 1 else "")

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.print_row(row, row.best_peer, row.speed_up)

    def print_means(self) -> None:
        """Only of full columns. The speed-up is over each row's best peer."""
        if not self.rows:
            return
        means = {
            name: statistics.geometric_mean(row.seconds[name] for row in self.rows)
            for name in self.columns
            if all(name in row.seconds for row in self.rows)
        }
        ratios = [row.speed_up for row in self.rows if row.speed_up]
        mean = statistics.geometric_mean(ratios) if ratios else None
        self.print_row(Row("geometric mean", means), None, mean)
        print(f"\nA peer is faster in {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}.")

    def save_csv(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, ["seconds", *self.columns])
            writer.writeheader()
            writer.writerows({"seconds": row.name} | row.seconds for row in self.rows)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{3 if seconds < 1e-3 else 2 if seconds < 1e-2 else 1}f}"


def chart(rows: list[Row], title: str) -> str:
    """An SVG with a bar for each row's speed-up."""
    bars = sorted(((row.speed_up, row) for row in rows if row.speed_up), key=lambda bar: -bar[0])
    left, top, pitch, span = 150, 34, 18, 360
    unit = span / max([1, *(ratio for ratio, _ in bars)])
    bottom = top + pitch * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{html.escape(title)}</text>',
    ]
    for place, (ratio, row) in enumerate(bars):
        y = top + pitch * place
        parts += [
            f'<text x="{left - 6}" y="{y + 11}" text-anchor="end">{html.escape(row.name)}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.1f}" height="14" '
            f'fill="{"#2b6cb0" if ratio >= 1 else "#c05621"}"/>',
            f'<text x="{left + max(ratio, 1) * unit + 6:.1f}" y="{y + 11}">'
            f"{ratio:.2f}× {row.best_peer}</text>",
        ]
    level = f'<path d="M{left + unit:.1f} {top - 4}V{bottom}" stroke="black"/>'
    return "\n".join([*parts, level, "</svg>\n"])

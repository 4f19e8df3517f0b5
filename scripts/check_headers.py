"""Checks that each header for the host compiles by itself. The argument is a build folder.

To be quick, each is precompiled on top of the largest header that it includes. NVRTC does the
same for the headers of GPU code, in tests/cuda/headers_test.cpp.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [ROOT / name for name in ("include", "src", "api", "cli", "python/src")]

# A precompiled header, and its bytes with all that it stands on.
Compiled = tuple[Path, int]


def leading_includes(header: Path) -> list[str]:
    """Those ahead of any macro or condition. The project's own come with their whole path."""
    names = []
    for line in re.findall(r"^#(?!pragma once).*", header.read_text(), re.MULTILINE):
        if not (match := re.match(r'#include (["<])(.*)[">]', line)):
            break
        folders = [header.parent, *FOLDERS] if match[1] == '"' else FOLDERS[:1]
        paths = [folder / match[2] for folder in folders]
        names.append(next((str(path) for path in paths if path.exists()), match[2]))
    return names


def faults(build: Path, scratch: Path) -> list[str]:
    commands = (build / "compile_commands.json").read_text()
    options = sorted(set(re.findall(r" (-I\S+|-isystem \S+)", commands)))
    compiler = ["clang++-22", "-std=c++20", "-w", *" ".join(options).split(), "-xc++-header"]
    includes = {str(h): leading_includes(h) for folder in FOLDERS for h in folder.rglob("*.h")}
    uses = Counter(name for names in includes.values() for name in names)
    started: dict[str, Future[Compiled | None]] = {}
    found = []

    def compile_alone(
        name: str, stub: Path, bases: list[Future[Compiled | None]]
    ) -> Compiled | None:
        done = [compiled for base in bases if (compiled := base.result())]
        base, size = max(done, key=lambda compiled: compiled[1], default=(None, 0))
        output = stub.with_suffix(".pch")
        stub.write_text(f"#include <{name}>\n")
        command = [*compiler, stub, *(["-o", output] if uses[name] else ["-fsyntax-only"])]
        command += ["-include-pch", base] if base else []
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            found.append(f"{name} does not compile by itself:\n{result.stderr}")
        return (output, size + output.stat().st_size) if output.exists() else None

    def start(name: str) -> Future[Compiled | None]:
        if name not in started:
            bases = [start(n) for n in includes.get(name, []) if n in includes or uses[n] > 2]
            started[name] = pool.submit(compile_alone, name, scratch / f"{len(started)}.h", bases)
        return started[name]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for future in [start(name) for name in includes]:
            future.result()
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit("\n".join(faults(Path(sys.argv[1]), Path(folder))) or None)

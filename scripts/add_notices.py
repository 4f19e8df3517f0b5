"""Copies a wheel to a folder, with the licence notices of the libraries that it carries.

usage: add_notices.py WHEEL FOLDER LIST

LIST has a path in each line: a file of each package whose code was compiled in. The first shows
where the packages are installed: in a conda environment, or in the root of a Debian system.
"""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from auditwheel.wheeltools import InWheel


class Package(NamedTuple):
    name: str
    files: list[str]
    #: A file, or a folder of them.
    notice: Path


def packages_in(root: Path) -> Iterator[Package]:
    for record in root.glob("conda-meta/*.json"):
        facts = json.loads(record.read_text())
        notice = Path(facts["extracted_package_dir"], "info/licenses")
        yield Package(facts["name"], facts["files"], notice)
    for record in root.glob("var/lib/dpkg/info/*.list"):
        name = record.stem.partition(":")[0]
        notice = root / "usr/share/doc" / name / "copyright"
        yield Package(name, record.read_text().splitlines(), notice)


def add_notices(unpacked: Path, compiled_in: list[Path]) -> None:
    # auditwheel puts a hash into the name of each copy.
    carried = [re.sub(r"-[0-9a-f]{8}\b", "", file.name) for file in unpacked.glob("tilery.libs/*")]
    wanted = {name for name in carried if not name.startswith("libtilery")}
    wanted |= {file.name for file in compiled_in}
    folder = unpacked / "tilery/_native/licenses"
    for root in compiled_in[0].parents:
        for package in packages_in(root):
            if found := wanted & {file.rpartition("/")[2] for file in package.files}:
                wanted -= found
                if package.notice.is_dir():
                    shutil.copytree(package.notice, folder / package.name)
                else:
                    shutil.copyfile(package.notice, folder / f"{package.name}.txt")
        if not wanted:
            return
    sys.exit(f"no package has {', '.join(sorted(wanted))}, so its licence is unknown")


if __name__ == "__main__":
    wheel, destination, listed = map(Path, sys.argv[1:])
    compiled_in = [Path(line) for line in listed.read_text().splitlines()]
    with InWheel(wheel, destination / wheel.name) as unpacked:
        add_notices(unpacked, compiled_in)

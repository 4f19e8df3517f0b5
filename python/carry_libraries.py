"""Makes an installed package independent of the system's libraries.

usage: carry_libraries.py PACKAGE [FILE...]

Each FILE belongs to a Debian package whose code was compiled in, and whose notice is carried too.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

NOT_CARRIED = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|tilery)\.so")


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_libraries(binaries):
    pairs = re.findall(r"(\S+) => (/.*) \(0x", run("ldd", *binaries))
    return {name: Path(path) for name, path in pairs if not NOT_CARRIED.match(name)}


def strong_symbols(library):
    return re.findall(r" [BDRTi] ([^@\n]+)", run("nm", "--dynamic", "--defined-only", library))


def copy_notice(file, folder):
    # With /lib linked to /usr/lib, the package database may know a file by either path.
    pattern = "*" + str(file.resolve()).removeprefix("/usr")
    owner = run("dpkg-query", "--search", pattern).partition(":")[0]
    shutil.copyfile(f"/usr/share/doc/{owner}/copyright", folder / f"{owner}.txt")


def carry(package, compiled_in):
    native = package / "_native"
    rpaths = {
        next(package.glob("_core.*.so")): "$ORIGIN/_native/lib",
        native / "bin/tilery": "$ORIGIN/../lib",
        next(native.glob("lib/libtilery.so*")): "$ORIGIN",
    }
    libraries = needed_libraries(rpaths)
    run("strip", *rpaths)

    # The copies and their symbols get names of their own: PyTorch, for one, exports another
    # version of SLEEF.
    symbols = {symbol for path in libraries.values() for symbol in strong_symbols(path)}
    renames = native / "renames"
    renames.write_text("".join(f"{symbol} tilery_{symbol}\n" for symbol in sorted(symbols)))
    replacements = []
    for name, path in libraries.items():
        copy = native / "lib" / name.replace("lib", "libtilery_", 1)
        shutil.copyfile(path, copy)
        run("patchelf", "--set-soname", copy.name, copy)
        replacements += ["--replace-needed", name, copy.name]
        rpaths[copy] = "$ORIGIN"
    for binary, rpath in rpaths.items():
        run("patchelf", "--rename-dynamic-symbols", renames, binary)
        run("patchelf", *replacements, binary)
        # LD_LIBRARY_PATH, which may lead to another libtilery, comes after this kind of path.
        run("patchelf", "--force-rpath", "--set-rpath", rpath, binary)
    renames.unlink()

    for file in [*libraries.values(), *compiled_in]:
        copy_notice(file, native / "licenses")


if __name__ == "__main__":
    carry(Path(sys.argv[1]), [Path(file) for file in sys.argv[2:]])

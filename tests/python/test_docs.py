"""The examples in the README and the manual run as they are printed."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from samples import shared_data

import tilery as ty

ROOT = Path(__file__).parents[2]
BUILD = Path(ty.__file__).parents[2]
PAGES = [
    page
    for page in sorted(ROOT.glob("docs/*.md"))
    if re.search("```(python|cpp|console)", page.read_text())
]
PROGRAM = """
#include <tilery/kernel/packed.h>
#include <tilery/tilery.h>
#include <iostream>
namespace ty = tilery;
int main() { %s %s }
"""
# What the C++ fragments take for granted.
GIVENS = """
const ty::Tensor a = ty::eye(3, 3), b = a, x = a, points = a, image = ty::astype(a, ty::float32);
"""


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_shell(command):
    path = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    return subprocess.run(
        command, shell=True, capture_output=True, text=True, env=os.environ | path
    )


def run_python(source):
    exec(source, {})


def run_cpp(source):
    if not (ROOT / "include").exists():
        pytest.skip("the C++ headers are not here")
    libraries = BUILD / "lib"
    build = ["c++", "-std=c++20", "-xc++", "-", "-ltilery", f"-Wl,-rpath,{libraries}"]
    subprocess.run(
        [*build, "-I", ROOT / "include", "-L", libraries], input=source.encode(), check=True
    )
    subprocess.run("./a.out", check=True)


@pytest.mark.parametrize(("language", "run"), [("python", run_python), ("cpp", run_cpp)])
def test_the_readme_finds_the_normal_of_a_plane(language, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    normal = np.array([2, -1, 3]) / 14**0.5
    points = np.random.default_rng(0).standard_normal((37, 9, 3))
    np.save("points.npy", points - (points @ normal)[..., None] * normal + 5)
    run(*blocks_of(ROOT / "README.md", language))
    np.testing.assert_allclose(np.load("normals.npy"), np.tile(normal, (37, 1)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(blocks_of(page, "python"))
    if "import dask" in source:
        pytest.importorskip("dask.array")
    run_python(source)
    for block in blocks_of(page, "console"):
        for command, printed in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            outcome = run_shell(command)
            assert outcome.stdout + outcome.stderr == printed, command
    # The others need nvcc or MPI.
    fragments = [block for block in blocks_of(page, "cpp") if not re.search("<<<|MPI_", block)]
    if fragments:
        givens = "unsigned a = 1, b = 2;" if page.stem == "packed" else GIVENS
        run_cpp(PROGRAM % (givens, "".join(f"{{{block}}}" for block in fragments)))


@pytest.mark.parametrize("command", ["", "eval", "eigh", "slices"])
def test_the_examples_in_the_help_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("width,height\n1,2\n3,5\n")
    np.save("image.npy", np.ones((4, 5)))
    np.save("matrices.npy", [np.eye(3)] * 2)
    np.savez("arrays.npz", a=np.eye(2), b=np.ones((2, 3)))
    examples = re.findall("^  (tilery .*)", run_shell(f"tilery {command} --help").stdout, re.M)
    assert examples
    for example in examples:
        outcome = run_shell(example)
        assert (outcome.returncode, outcome.stderr) == (0, ""), example


def test_the_reference_has_every_name():
    if not PAGES:
        pytest.skip("the manual is not here")
    words = set(
        re.findall(r"\w+", " ".join(re.findall("`.*?`", (ROOT / "docs/api.md").read_text())))
    )
    names = {*dir(ty), *dir(ty.fft), *dir(ty.linalg), *dir(ty.random)}
    result_types = {name for name in names if name.endswith(("Result", "Report", "Status"))}
    assert {name for name in names - result_types - words if name[0] != "_"} == set()


def test_the_reference_is_that_of_the_table():
    if not PAGES:
        pytest.skip("the manual is not here")
    page = (ROOT / "docs/api.md").read_text()
    rewritten = runpy.run_path(ROOT / "scripts/write_reference.py")["rewritten"]
    assert page == rewritten(page), "run ./dev reference"


def test_links_lead_somewhere():
    if not PAGES:
        pytest.skip("the manual is not here")
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(
            r"\]\(([\w/.-]+\.(?:md|svg)|)(?:#([\w-]+))?\)", page.read_text()
        ):
            text = (page.parent / file if file else page).read_text()
            titles = [re.sub(r"[^\w -]", "", title) for title in re.findall("^#+ (.*)", text, re.M)]
            assert not anchor or anchor in [title.lower().replace(" ", "-") for title in titles], (
                page
            )


def test_the_smoothed_scan_is_a_minimum_of_its_energy(capsys, tmp_path):
    if not PAGES:
        pytest.skip("the manual is not here")
    example = runpy.run_path(ROOT / "examples/smoothing.py")
    example["main"](shared_data("mri"), tmp_path / "picture.svg")
    *_, definite, first, last = capsys.readouterr().out.splitlines()
    assert definite == "Smoothed: 0 are not definite"
    assert float(last.split()[-1]) < 1e-6 * float(first.split()[-1])
    assert (tmp_path / "picture.svg").read_text().count("<ellipse") == 197

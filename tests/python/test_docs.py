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
PAGES = sorted(ROOT.glob("docs/*.md"))
PROGRAM = """
#include <tilery/tilery.h>
#include <iostream>
namespace ty = tilery;
int main() {
  // What the fragments take for granted.
  const ty::Tensor x = ty::eye(3, 3), image = ty::astype(x, ty::float32);
  %s
}
"""


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def links_of(page):
    for file, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text()):
        yield page.parent / file if file else page, anchor


def anchors_of(page):
    titles = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def run_shell(command):
    path = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    return subprocess.run(
        command, shell=True, capture_output=True, text=True, env=os.environ | path
    )


def run_cpp(source):
    if not (ROOT / "include").exists():
        pytest.skip("the C++ headers are not here")
    libraries = BUILD / "lib"
    library = "-lboost_context" if "launch_on_cpu" in source else "-ltilery"
    build = ["c++", "-std=c++20", "-xc++", "-", library, f"-Wl,-rpath,{libraries}"]
    subprocess.run(
        [*build, "-I", ROOT / "include", "-L", libraries], input=source.encode(), check=True
    )
    subprocess.run("./a.out", check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_opens_with_a_task_and_an_example_that_runs(page):
    title, task, rest = page.read_text().split("\n\n", 2)
    assert title.startswith("# ")
    assert task[0].isupper() and task.endswith(":")
    assert re.match("```(python|cpp|console)\n", rest)
    assert "MPI_" not in rest.split("```")[1]


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_a_pages_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(blocks_of(page, "python"))
    if "import dask" in source:
        pytest.importorskip("dask.array")
    exec(source, {})
    for block in blocks_of(page, "console"):
        for command, printed in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            outcome = run_shell(command)
            assert outcome.stdout + outcome.stderr == printed, command
    programs = [block for block in blocks_of(page, "cpp") if "int main" in block]
    fragments = [block for block in blocks_of(page, "cpp") if not re.search("int main|MPI_", block)]
    if fragments:
        programs.append(PROGRAM % "".join(f"{{{block}}}" for block in fragments))
    for program in programs:
        run_cpp(program)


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
        for file, anchor in links_of(page):
            assert file.exists(), (page.name, file)
            assert not anchor or anchor in anchors_of(file), (page.name, file, anchor)


def test_the_readme_leads_to_every_page():
    assert set(PAGES) <= {file for file, _ in links_of(ROOT / "README.md")}


def test_the_smoothed_scan_is_a_minimum_of_its_energy(capsys, tmp_path):
    if not PAGES:
        pytest.skip("the manual is not here")
    example = runpy.run_path(ROOT / "examples/smoothing.py")
    example["main"](shared_data("mri"), tmp_path / "picture.svg")
    *_, definite, first, last = capsys.readouterr().out.splitlines()
    assert definite == "Smoothed: 0 are not definite"
    assert float(last.split()[-1]) < 1e-6 * float(first.split()[-1])
    assert (tmp_path / "picture.svg").read_text().count("<ellipse") == 197

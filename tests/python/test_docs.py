"""The examples in the README and the manual run as they are printed."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tilery as ty

ROOT = Path(__file__).parents[2]
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if "```python" in page.read_text()]


def code_of(page, language):
    blocks = re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    return "\n".join(blocks)


def run_python(source):
    exec(source, {})


def run_cpp(source):
    if not (ROOT / "include").exists():
        pytest.skip("the C++ headers are not here")
    libraries = Path(ty.__file__).parents[2] / "lib"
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
    run(code_of(ROOT / "README.md", language))
    np.testing.assert_allclose(np.load("normals.npy"), np.tile(normal, (37, 1)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = code_of(page, "python")
    if "import dask" in source:
        pytest.importorskip("dask.array")
    run_python(source)

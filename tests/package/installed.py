"""Checks an installed wheel, and leaves a large matrix in the current folder."""

import re
import sys
from pathlib import Path

import numpy as np


def loaded_libraries():
    return set(re.findall(r"/.*\.so.*", Path("/proc/self/maps").read_text()))


before = loaded_libraries()
import tilery as ty  # noqa: E402

assert not [path for path in loaded_libraries() - before if re.search("cuda|nvrtc|blas", path)]

x = np.linspace(0, 9, 100_000)
np.testing.assert_allclose(np.asarray(ty.tan(ty.asarray(x)) + 1), np.tan(x) + 1, atol=1e-9)

# So large that it takes OpenBLAS.
matrix = np.random.default_rng(0).normal(size=(1025, 1025))
np.save("matrix.npy", matrix)
values = ty.linalg.eigvalsh(ty.asarray(matrix))
np.testing.assert_allclose(np.asarray(values), np.linalg.eigvalsh(matrix), atol=1e-11)

for path in map(Path, loaded_libraries() - before):
    is_runtime = re.match(r"lib(stdc\+\+|gcc_s|pthread|dl|rt)[-.]", path.name)
    is_pythons = re.match(r"lib(ssl|crypto|ffi|z|bz2|lzma)\.so|.*\.cpython-", path.name)
    assert is_runtime or is_pythons or path.is_relative_to(sys.prefix), path

package = Path(ty.__file__).parent
assert package.is_relative_to(sys.prefix)
assert len(list(package.rglob("libtilery.so*"))) == 1
for name in ("py.typed", "_core.pyi", "_native/licenses/llvm*", "_native/licenses/*sleef*"):
    assert list(package.glob(name)), name
assert sys.version_info < (3, 12) or (package / "_core.abi3.so").exists()

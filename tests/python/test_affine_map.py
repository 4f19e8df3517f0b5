import json
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import tilery as ty

ROLL = "(i, j)[n] -> ((i - 1) mod n, (j + 3) mod n)"


def window(offsets, sizes):
    return tuple(slice(offset, offset + size) for offset, size in zip(offsets, sizes, strict=True))


def test_a_slice_across_a_wrap():
    found = ty.AffineMap.parse("(d0) -> ((d0 + 5) mod 7)").slice([0], np.array([4]))
    assert (found.offsets, found.sizes, found.tight) == ((0,), (7,), True)
    assert [found.map([i]) for i in range(4)] == [(5,), (6,), (0,), (1,)]


def test_pieces_copy_a_roll():
    x = np.arange(81).reshape(9, 9)
    tile = np.full((4, 8), -1)
    for piece in ty.AffineMap.parse(ROLL, {"n": 9}).pieces((0, 0), tile.shape):
        tile[window(piece.tile_offsets, piece.tile_sizes)] = x[window(piece.offsets, piece.sizes)]
    np.testing.assert_array_equal(tile, np.roll(x, (1, -3), (0, 1))[:4, :8])


def test_a_map_is_a_value():
    roll = ty.AffineMap.parse(ROLL, {"n": 9})
    assert (roll.dimension_count, roll.result_count) == (2, 2)
    copies = {pickle.loads(pickle.dumps(roll)), ty.AffineMap.parse(str(roll))}
    assert copies == {roll}
    assert roll != roll.compose(roll)
    assert roll != str(roll)


def test_errors_are_pythons():
    with pytest.raises(ValueError, match=r"positive, not 0 .*column 23"):
        ty.AffineMap.parse(ROLL, {"n": 0})
    with pytest.raises(OverflowError):
        ty.AffineMap.parse(ROLL, {"n": 2**64})
    with pytest.raises(TypeError):
        ty.AffineMap.parse(ROLL, {"n": 9}).slice([0.5, 0], [1, 1])


def test_the_command_writes_json_and_svg(tmp_path):
    picture = tmp_path / "slices.svg"
    options = ["--symbol", "n=9", "--domain", "9x9", "--tile", "4x8", "--json", "--svg", picture]
    command = [sys.executable, "-m", "tilery", "slices", ROLL, *options]
    tiles = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [tile["tile_offsets"] for tile in tiles] == [[i, j] for i in (0, 4, 8) for j in (0, 8)]
    roll = ty.AffineMap.parse(ROLL, {"n": 9})
    for tile in tiles:
        place = tile["tile_offsets"], tile["tile_sizes"]
        wanted = [roll.slice(*place), *roll.pieces(*place)]
        for printed, found in zip([tile, *tile["pieces"]], wanted, strict=True):
            assert printed["offsets"] + printed["sizes"] == [*found.offsets, *found.sizes]
            assert (printed["tight"], printed["map"]) == (True, str(found.map))
    outlines = [shape for shape in ElementTree.parse(picture).getroot() if shape.get("stroke")]
    assert len(outlines) == len(tiles)

"""Memory that is shared with NumPy."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilery as ty

GRID = np.arange(24.0).reshape(4, 6)


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records():
    records = np.zeros(5, [("flag", "u1"), ("value", "f8")])
    records["value"] = range(5)
    return records["value"]


BORROWABLE = {
    "plain": GRID,
    "transposed": GRID.T,
    "strided": GRID[::-2, 1::3],
    "broadcast": np.broadcast_to(GRID[0], (3, 6)),
    "unaligned and read-only": unaligned(GRID),
    "unaligned complex": unaligned(GRID * 1j),
    "rank 0": np.array(3.0),
}
ONLY_COPYABLE = {"big-endian": GRID.astype(">f4"), "field": field_of_records()}


@pytest.mark.parametrize("name", BORROWABLE)
@pytest.mark.parametrize("borrow", [ty.borrow, ty.from_dlpack, lambda x: ty.asarray(x, copy=False)])
def test_borrowing_copies_nothing(name, borrow):
    values = BORROWABLE[name]
    x = borrow(values)
    assert np.shares_memory(x, values)
    assert_array_equal(x + 1, values + 1)


@pytest.mark.parametrize("name", ONLY_COPYABLE)
def test_what_cannot_be_borrowed_is_copied_or_refused(name):
    values = ONLY_COPYABLE[name]
    assert_array_equal(ty.asarray(values), values)
    assert_array_equal(ty.fuse(lambda x: x * 2)(values), values * 2)
    with pytest.raises(ValueError, match="without a copy"):
        ty.asarray(values, copy=False)


@pytest.mark.parametrize("options", [{}, {"dtype": ty.float32}])
def test_asarray_copies(options, device):
    values = GRID.copy()
    x = ty.asarray(values, device=device, **options)
    values[:] = 0
    assert x.tolist() == GRID.tolist()


def test_asarray_takes_buffers_and_nested_tensors():
    assert ty.asarray(array.array("h", [1, -2])).dtype is ty.int16
    assert ty.borrow(b"ab").tolist() == [97, 98]
    assert ty.asarray([ty.asarray(1.5), 2]).tolist() == [1.5, 2]
    with pytest.raises(TypeError, match="mask"):
        ty.asarray(np.ma.array([1, 2], mask=[0, 1]))


@pytest.mark.usefixtures("all_fused")
def test_the_lender_lives_until_it_has_been_read():
    values = np.arange(4.0)
    alive = weakref.ref(values)
    pending = ty.borrow(values) * 2
    del values
    gc.collect()
    assert alive() is not None
    ty.eval(pending)
    assert alive() is None
    assert pending.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("export", [np.array, lambda x: np.from_dlpack(x, copy=True)])
def test_an_exported_copy_is_the_callers(export):
    x = ty.arange(3)
    export(x)[:] = 7
    assert x.tolist() == [0, 1, 2]


def test_empty_tensors_cross_both_ways():
    assert (
        np.from_dlpack(ty.zeros((2, 0, 3))).shape
        == np.asarray(ty.borrow(np.zeros((2, 0, 3)))).shape
    )


def test_a_gpu_tensor_reaches_numpy_only_on_request(device):
    x = ty.arange(3, device=device)
    assert_array_equal(np.from_dlpack(x, device="cpu"), [0, 1, 2])
    if device == "cuda":
        with pytest.raises(TypeError, match="to_device"):
            np.asarray(x)


def test_bfloat16_crosses_by_its_bits():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    values = np.array([1.5, -2], bfloat16)
    x = ty.borrow(values)
    assert (x.dtype, x.tolist()) == (ty.bfloat16, [1.5, -2])
    assert_array_equal(np.asarray(x * 2), values * bfloat16(2), strict=True)


def test_eval_into_is_right_under_overlap():
    values = GRID[:, :4].copy()
    x = ty.borrow(values)
    ty.eval_into(x + x.T, values)
    assert_array_equal(values, GRID[:, :4] + GRID[:, :4].T)


class Producer:
    """An array that speaks DLPack and nothing else."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_another_major_version_of_dlpack_is_refused():
    capsule = ty.arange(3).__dlpack__(max_version=(1, 0))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address_in = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    ctypes.c_uint32.from_address(address_in(capsule, b"dltensor_versioned")).value = 2
    producer = Producer(GRID)
    producer.__dlpack__ = lambda **_: capsule
    with pytest.raises(BufferError, match="version 2 of DLPack"):
        ty.from_dlpack(producer)


class Accelerated:
    """An array on a device that Tilery cannot reach, which can copy itself to the host."""

    def __init__(self):
        self.requests = []

    def __dlpack_device__(self):
        return 8, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        self.requests.append((dl_device, copy))
        if dl_device != (1, 0) or copy is False:
            raise BufferError("that needs a copy")
        return GRID.copy().__dlpack__(stream=stream, max_version=max_version)


def test_from_dlpack_passes_device_and_copy_to_the_producer():
    producer = Accelerated()
    for copy in (None, True):
        assert_array_equal(ty.from_dlpack(producer, device="cpu", copy=copy), GRID)
    with pytest.raises(BufferError, match="needs a copy"):
        ty.from_dlpack(producer, device="cpu", copy=False)
    assert producer.requests == [((1, 0), None), ((1, 0), True), ((1, 0), False)]


def test_from_dlpack_does_what_an_old_producer_cannot(device):
    values = GRID.copy()
    producer = Producer(values)
    producer.__dlpack__ = lambda stream=None: values.__dlpack__(stream=stream)
    x = ty.from_dlpack(producer, device=device, copy=True)
    values[:] = 0
    assert (x.device, x.tolist()) == (device, GRID.tolist())


@pytest.mark.parametrize(
    "wrap", [lambda data: data, lambda data: Producer(np.frombuffer(data, "u1"))]
)
def test_eval_into_writes_only_what_may_be_written(wrap):
    fixed, free, ones = bytes(3), bytearray(3), ty.ones(3, dtype=ty.uint8)
    with pytest.raises(ValueError, match="read-only"):
        ty.eval_into(ones, wrap(fixed))
    ty.eval_into(ones, wrap(free))
    assert (list(fixed), list(free)) == ([0, 0, 0], [1, 1, 1])

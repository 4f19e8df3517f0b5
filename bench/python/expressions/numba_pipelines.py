"""Some of the pipelines as loops written by hand. Eigenvalues are found in closed form."""

import math

import numba
import numpy as np

from .pipelines import STEPS_TO_ESCAPE

inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")
parallel = numba.njit(parallel=True, fastmath=True, error_model="numpy")
F = np.float32


@inlined
def eigenvalues(xx, xy, yy, xz, yz, zz):
    """Ascending, as the roots of a cubic."""
    mean = (xx + yy + zz) / F(3)
    a, b, c = xx - mean, yy - mean, zz - mean
    radius = math.sqrt((a * a + b * b + c * c + F(2) * (xy * xy + xz * xz + yz * yz)) / F(6))
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = math.acos(min(max(determinant / (F(2) * radius**3), F(-1)), F(1))) / F(3)
    high = mean + F(2) * radius * math.cos(angle)
    low = mean + F(2) * radius * math.cos(angle + F(2 * math.pi / 3))
    return low, F(3) * mean - low - high, high


@inlined
def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def squared(v):
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2]


@parallel
def normals(points):
    result = np.empty((len(points), 3), F)
    for i in numba.prange(len(points)):
        mx = my = mz = xx = xy = yy = xz = yz = zz = F(0)
        for k in range(16):
            mx, my, mz = mx + points[i, k, 0], my + points[i, k, 1], mz + points[i, k, 2]
        mx, my, mz = mx / F(16), my / F(16), mz / F(16)
        for k in range(16):
            x, y, z = points[i, k, 0] - mx, points[i, k, 1] - my, points[i, k, 2] - mz
            xx, xy, yy, xz, yz, zz = (
                xx + x * x,
                xy + x * y,
                yy + y * y,
                xz + x * z,
                yz + y * z,
                zz + z * z,
            )
        low = eigenvalues(xx, xy, yy, xz, yz, zz)[0]
        first, second, third = (xx - low, xy, xz), (xy, yy - low, yz), (xz, yz, zz - low)
        best = cross(first, second)
        for other in (cross(first, third), cross(second, third)):
            if squared(other) > squared(best):
                best = other
        scale = math.copysign(F(1) / math.sqrt(squared(best)), best[2])
        for axis in range(3):
            result[i, axis] = best[axis] * scale
    return result


@parallel
def anisotropy(signal, weights):
    result, columns = np.empty(len(signal), F), weights.T.copy()
    for i in numba.prange(len(signal)):
        xx = xy = yy = xz = yz = zz = F(0)
        for k in range(64):
            s = math.log(signal[i, k])
            xx, xy, yy = xx + s * columns[0, k], xy + s * columns[1, k], yy + s * columns[2, k]
            xz, yz, zz = xz + s * columns[3, k], yz + s * columns[4, k], zz + s * columns[5, k]
        values = eigenvalues(xx, xy, yy, xz, yz, zz)
        mean = (values[0] + values[1] + values[2]) / F(3)
        spread = squared((values[0] - mean, values[1] - mean, values[2] - mean))
        result[i] = math.sqrt(F(1.5) * spread / squared(values))
    return result


@inlined
def multiply(result, a, b, rows, columns, depth):
    for i in range(rows):
        for j in range(columns):
            total = F(0)
            for k in range(depth):
                total += a[i, k] * b[k, j]
            result[i, j] = total


@numba.njit(fastmath=True, error_model="numpy")
def invert(result, a):
    first, second, third = (
        (a[0, 0], a[0, 1], a[0, 2]),
        (a[1, 0], a[1, 1], a[1, 2]),
        (a[2, 0], a[2, 1], a[2, 2]),
    )
    columns = cross(second, third), cross(third, first), cross(first, second)
    determinant = first[0] * columns[0][0] + first[1] * columns[0][1] + first[2] * columns[0][2]
    for i in range(3):
        for j in range(3):
            result[i, j] = columns[j][i] / determinant
    return determinant


@parallel
def kalman_step(state, spread, reading, motion, drift, sensor, noise):
    new_state, new_spread = np.empty_like(state), np.empty_like(spread)
    back, seen_back, count = motion.T.copy(), sensor.T.copy(), len(state)
    for block in numba.prange((count + 1023) // 1024):
        work, p = np.empty((6, 6), F), np.empty((6, 6), F)
        seen, gain = np.empty((3, 6), F), np.empty((3, 6), F)
        s, inverse, x, surprise = (
            np.empty((3, 3), F),
            np.empty((3, 3), F),
            np.empty(6, F),
            np.empty(3, F),
        )
        for track in range(block * 1024, min(block * 1024 + 1024, count)):
            multiply(work, motion, spread[track], 6, 6, 6)
            multiply(p, work, back, 6, 6, 6)
            for i in range(6):
                x[i] = 0
                for j in range(6):
                    p[i, j] += drift[i, j]
                    x[i] += motion[i, j] * state[track, j]
            multiply(seen, sensor, p, 3, 6, 6)
            multiply(s, seen, seen_back, 3, 3, 6)
            for i in range(3):
                surprise[i] = reading[track, i]
                for j in range(6):
                    surprise[i] -= sensor[i, j] * x[j]
                for j in range(3):
                    s[i, j] += noise[i, j]
            invert(inverse, s)
            multiply(gain, inverse, seen, 3, 6, 3)
            for i in range(6):
                for k in range(3):
                    x[i] += gain[k, i] * surprise[k]
                new_state[track, i] = x[i]
                for j in range(6):
                    taken = (
                        gain[0, i] * seen[0, j] + gain[1, i] * seen[1, j] + gain[2, i] * seen[2, j]
                    )
                    new_spread[track, i, j] = p[i, j] - taken
    return new_state, new_spread


@parallel
def stress(deformation):
    result = np.empty_like(deformation)
    for cell in numba.prange(len(deformation)):
        f, own = deformation[cell], result[cell]
        scale = F(5) * math.log(invert(own.T, f)) - F(2)
        for i in range(3):
            for j in range(3):
                own[i, j] = F(2) * f[i, j] + scale * own[i, j]
    return result


@parallel
def escape_times(c):
    counts = np.empty(c.shape, np.int32)
    for i in numba.prange(c.shape[0]):
        for j in range(c.shape[1]):
            z, count = np.complex64(0), 0
            while count < STEPS_TO_ESCAPE and z.real * z.real + z.imag * z.imag < 4:
                z, count = z * z + c[i, j], count + 1
            counts[i, j] = count
    return counts


LOOPS = {
    "normals": normals,
    "tensor fit": anisotropy,
    "Kalman step": kalman_step,
    "stress": stress,
    "escape times": escape_times,
}

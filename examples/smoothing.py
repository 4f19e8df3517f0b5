"""Smooths the diffusion tensors of an MRI scan in the log-Euclidean metric, by gradient descent.

    python smoothing.py FOLDER [PICTURE.svg]

The folder has dwi.npy, the signal of each voxel along its last axis, and fit.npy, the weights that
turn its logarithm into a 3×3 tensor. The unknowns are the tensors' logarithms, so each result is
positive definite. They start at the identity, where all eigenvalues are equal.
"""

import sys
from pathlib import Path

import numpy as np

import tilery as ty

#: mm²/s, about the diffusivity of the brain.
UNIT = 1e-3
SMOOTHNESS = 0.06
STEPS = 400


def tensors_of(logarithms):
    return ty.linalg.matrix_function(logarithms + logarithms.mT, np.exp)


def energy(logarithms, measured):
    misfit = np.sum((tensors_of(logarithms) - measured) ** 2)
    symmetric = logarithms + logarithms.mT
    jumps = (np.sum(np.diff(symmetric, axis=axis) ** 2, axis=(-2, -1)) for axis in range(3))
    # The sum of the distances between neighbours, unlike that of their squares, keeps edges.
    return misfit + SMOOTHNESS * sum(np.sum(np.sqrt(jump + 0.01)) for jump in jumps)


@ty.compile
def descend(measured):
    def step(state):
        logarithms, velocity = state
        velocity = 0.9 * velocity - 0.005 * ty.grad(energy)(logarithms, measured)
        return logarithms + velocity, velocity

    return ty.loop(STEPS, step, (np.zeros_like(measured), np.zeros_like(measured)))[0]


def ellipses(tensors, left):
    """A slice's tensors in its plane, coloured by their main direction. Crosses are indefinite."""
    values, vectors = np.linalg.eigh(tensors)
    spread = np.std(values, axis=-1) / np.sqrt(np.mean(values**2, axis=-1))
    colours = 190 + np.minimum(2 * spread, 1)[..., None] * (230 * np.abs(vectors[..., 2]) - 190)
    lengths, directions = np.linalg.eigh(tensors[..., :2, :2])
    for (i, j), lowest in np.ndenumerate(values[..., 0]):
        place = f"translate({left + 32 * i + 16} {32 * j + 44})"
        if lowest <= 0:
            yield f'<path transform="{place}" d="M-6-6L6 6M-6 6L6-6" stroke="black"/>'
            continue
        angle = np.degrees(np.arctan2(directions[i, j, 1, 1], directions[i, j, 0, 1]))
        short, long = 15 * lengths[i, j] / lengths[i, j, 1]
        red, green, blue = colours[i, j].astype(int)
        yield (
            f'<ellipse transform="{place} rotate({angle:.0f})" rx="{long:.0f}" ry="{short:.1f}" '
            f'fill="#{red:02x}{green:02x}{blue:02x}"/>'
        )


def picture(fields):
    width = 32 * len(next(iter(fields.values()))) + 20
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * len(fields)}" '
        f'height="{width + 14}" font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, (title, tensors) in enumerate(fields.items()):
        parts.append(f'<text x="{place * width + 10}" y="18">{title}</text>')
        parts += ellipses(tensors[:, :, tensors.shape[2] // 2], place * width + 10)
    return "\n".join([*parts, "</svg>\n"])


def main(folder, path="smoothing.svg"):
    signal, weights = (np.load(Path(folder) / name) for name in ("dwi.npy", "fit.npy"))
    measured = np.einsum("...k,ijk->...ij", np.log(np.maximum(signal, 1.0)), weights) / UNIT
    logarithms = descend(measured)
    fields = {"As measured": measured, "Smoothed": np.asarray(tensors_of(logarithms))}
    for title, tensors in fields.items():
        print(f"{title}: {np.sum(np.linalg.eigvalsh(tensors)[..., 0] <= 0)} are not definite")
    for when, at in ("first", np.zeros_like(measured)), ("last", logarithms):
        value, slope = ty.value_and_grad(energy)(at, measured)
        print(f"At {when}, the energy is {value:.1f} and its gradient {np.linalg.norm(slope):.2g}")
    Path(path).write_text(picture(fields))


if __name__ == "__main__":
    main(*sys.argv[1:3]) if len(sys.argv) > 1 else sys.exit(__doc__)

"""Planes in point clouds, and the alignment of scans."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class _Result:
    status: str
    """'ok', 'too_few_points', 'degenerate' or 'no_consensus'."""

    @property
    def ok(self) -> bool:
        """Whether the data support a result."""
        return self.status == "ok"

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, eq=False)
class Plane:
    """normal·x + offset = 0, with the largest distance of its inliers and their noise."""

    normal: NDArray[np.float64]
    offset: float
    threshold: float
    sigma: float


@dataclass(frozen=True, eq=False)
class Planes(_Result):
    """What `find_planes` returns."""

    planes: list[Plane]
    labels: NDArray[np.int32]
    """For each point, its plane counted from 1, or 0."""
    residuals: NDArray[np.float64]
    """For each point, the distance to its plane, or to the nearest if it has none."""


@dataclass(frozen=True, eq=False)
class Registration(_Result):
    """What `register_clouds` returns."""

    matrix: NDArray[np.float64] | None
    """The 4x4 matrix b_from_a."""
    overlap: float
    """The share of the smaller scan's surface that lies on the other."""
    rms: float
    """The RMS distance between the two surfaces, in the overlap."""
    voxel: float
    """The size of the cubes in which the scans were compared."""


def read_cloud(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    """The points of a PLY, PCD, XYZ or CSV file, of shape (N, 3). A missing reading is NaN."""
    points, skipped = _native.read_cloud(path)
    for message in skipped:
        warnings.warn(message, stacklevel=2)
    return points


def find_planes(
    points: ArrayLike,
    count: int,
    *,
    normal: ArrayLike | None = None,
    within: float | None = None,
    **options: Unpack[_native.FitOptions],
) -> Planes:
    """Peels off up to `count` planes, or lines in 2D. The options are those of `fit_hyperplane`."""
    status, planes, labels, residuals = _native.find_planes(points, count, normal, within, options)
    return Planes(status, [Plane(*plane) for plane in planes], labels, residuals)


def register_clouds(
    a: ArrayLike,
    b: ArrayLike,
    *,
    voxel: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Registration:
    """Aligns scan `a` to scan `b`, from any start. Both have the same unit.

    The status is 'no_consensus' if they do not overlap, and 'degenerate' if they fit together in
    more than one way.
    """
    options = {"voxel": voxel, "seed": seed, "threads": threads}
    return Registration(*_native.register_clouds(a, b, options))

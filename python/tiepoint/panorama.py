"""Panoramas from photo files or arrays."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Alignment

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Path: TypeAlias = str | os.PathLike[str]
_Photo: TypeAlias = _Path | NDArray[Any]


@dataclass(frozen=True, eq=False)
class PlacedPhoto:
    """A photo that is part of a panorama. `Alignment.to_panorama` maps its pixels exactly."""

    index: int
    """Which of the given photos it is."""
    file: str
    matrix: NDArray[np.float64] | None
    """panorama_from_photo on a plane, leaving aside distortion and the local warp."""
    rotation: NDArray[np.float64] | None
    """scene_from_camera, for a turning camera."""
    focal_length: float | None
    """In pixels, for a turning camera."""
    distortion: float
    lens: str
    """'rectilinear' or 'fisheye'."""


@dataclass(frozen=True)
class LeftOut:
    """A photo that is not part of a panorama, and why."""

    index: int
    file: str
    reason: str


@dataclass(frozen=True, eq=False)
class Panorama:
    """What `stitch` returns."""

    status: str
    """'ok' or 'no_consensus'."""
    reason: str | None
    """Why there is no panorama."""
    image: NDArray[np.uint8] | NDArray[np.uint16] | None
    """Grey, or in the arrays' channel order; RGB for files. None if it went to `output`."""
    photos: list[PlacedPhoto]
    left_out: list[LeftOut]
    alignment: Alignment | None

    @property
    def ok(self) -> bool:
        """Whether there is a panorama."""
        return self.status == "ok"

    def __bool__(self) -> bool:
        return self.ok


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def stitch(
    photos: _Path | Iterable[_Photo],
    *,
    output: _Path | None = None,
    alpha: bool = False,
    mask: _Photo | Sequence[_Photo | None] | None = None,
    camera: _Path | ArrayLike | None = None,
    distortion: ArrayLike | None = None,
    alignment: Alignment | _Path | None = None,
    layers: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[str, float], object] | None = None,
    **options: Unpack[_native.StitchOptions],
) -> Panorama:
    """Join overlapping photos, in any order, into a panorama.

    Args:
        photos: A folder, or files, folders and arrays of 8 or 16 bits.
        output: A file to stream the panorama to, instead of returning it as `image`.
        alpha: Give `image` one more channel, which is 0 where no photo reaches.
        mask: A file or array that is 0 where photos are to be ignored, or a list with one (or
            None) for each photo.
        camera: A calibration file or a 3x3 matrix for all photos, which is then not adjusted.
        distortion: OpenCV's coefficients for that matrix; four of them with `lens="fisheye"`.
        alignment: An earlier result's `alignment`, or its file, to use instead of matching.
        layers: A folder for each warped photo, as a PNG of the whole canvas.
        report: An HTML file for the result, seams, matches and errors.
        progress: Called now and then, on this thread, with a stage and the share of it done.
        **options: The settings of `tiepoint stitch`, such as `projection`, `scale` and `crop`.
    """
    given: list[object] = []
    for photo in [photos] if isinstance(photos, (str, os.PathLike)) else photos:
        given += _native.list_photos([photo]) if _is_path(photo) else [photo]
    masks: list[object] = list(mask) if isinstance(mask, (list, tuple)) else [mask] * len(given)
    if len(masks) != len(given):
        raise ValueError(f"there are {len(masks)} masks for {len(given)} photos; give one for each")
    files = [each for each in (*given, *masks, camera, alignment) if _is_path(each)]
    if isinstance(alignment, (str, os.PathLike)):
        alignment = Alignment.load(alignment)
    if alignment is not None and not isinstance(alignment, Alignment):
        raise TypeError(f"alignment is {alignment!r}; give an Alignment or its file")
    outputs = (output, layers, report)
    status, reason, image, placed, left_out, doubts, found = _native.stitch(
        given, masks, files, outputs, alignment, alpha, camera, distortion, progress, options
    )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return Panorama(
        status,
        reason or None,
        image,
        [PlacedPhoto(*fields) for fields in placed],
        [LeftOut(*fields) for fields in left_out],
        found,
    )

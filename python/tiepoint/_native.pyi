import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

__all__ = [
    "AbsolutePoseEstimate",
    "HyperplaneEstimate",
    "MatrixEstimate",
    "RegressionEstimate",
    "RelativePoseEstimate",
    "RigidEstimate",
    "SphereEstimate",
    "find_absolute_pose",
    "find_affine",
    "find_fundamental",
    "find_homography",
    "find_relative_pose",
    "find_rigid",
    "find_similarity",
    "fit_hyperplane",
    "fit_regression",
    "fit_sphere",
]
__version__: str

_Floats: TypeAlias = NDArray[np.float64]
_Status: TypeAlias = Literal["ok", "too_few_points", "degenerate", "no_consensus"]
_Lens: TypeAlias = Literal["rectilinear", "fisheye", "division"]

@type_check_only
class RansacOptions(TypedDict, total=False):
    threshold: float | None
    sigma: float | None
    alpha: float
    confidence: float
    min_trials: int
    max_trials: int
    score: Literal["count", "msac", "mlesac", "magsac"]
    refine: bool
    seed: int

@type_check_only
class MatchOptions(RansacOptions, total=False):
    quality: ArrayLike | None
    size_a: Sequence[float] | None
    size_b: Sequence[float] | None

class Estimate:
    ok: bool
    status: _Status
    inliers: NDArray[np.bool_]
    residuals: _Floats
    skipped: int
    threshold: float
    sigma: float
    trials: int
    budget_exhausted: bool
    def __bool__(self) -> bool: ...

class Pose:
    rotation: _Floats
    translation: _Floats

class MatrixEstimate(Estimate):
    matrix: _Floats | None

class AbsolutePoseEstimate(Estimate):
    rotation: _Floats | None
    translation: _Floats | None

class RelativePoseEstimate(Estimate):
    rotation: _Floats | None
    translation: _Floats | None
    scene: Literal["general", "planar", "rotation_only"] | None
    alternatives: list[Pose] | None
    focal_length: float | None

def find_homography(
    a: ArrayLike, b: ArrayLike, **options: Unpack[MatchOptions]
) -> MatrixEstimate: ...
def find_affine(a: ArrayLike, b: ArrayLike, **options: Unpack[MatchOptions]) -> MatrixEstimate: ...
def find_similarity(
    a: ArrayLike, b: ArrayLike, **options: Unpack[MatchOptions]
) -> MatrixEstimate: ...
def find_fundamental(
    a: ArrayLike, b: ArrayLike, **options: Unpack[MatchOptions]
) -> MatrixEstimate: ...
def find_relative_pose(
    a: ArrayLike,
    b: ArrayLike,
    K_a: ArrayLike | None,
    K_b: ArrayLike | None,
    *,
    distortion_a: ArrayLike | None = None,
    distortion_b: ArrayLike | None = None,
    lens_a: _Lens | None = None,
    lens_b: _Lens | None = None,
    **options: Unpack[MatchOptions],
) -> RelativePoseEstimate: ...
def find_absolute_pose(
    world: ArrayLike,
    pixels: ArrayLike,
    K: ArrayLike,
    *,
    distortion: ArrayLike | None = None,
    lens: _Lens | None = None,
    quality: ArrayLike | None = None,
    size: Sequence[float] | None = None,
    **options: Unpack[RansacOptions],
) -> AbsolutePoseEstimate: ...
def triangulate(
    a: ArrayLike,
    b: ArrayLike,
    K_a: ArrayLike,
    K_b: ArrayLike,
    rotation: ArrayLike,
    translation: ArrayLike,
    *,
    distortion_a: ArrayLike | None = None,
    distortion_b: ArrayLike | None = None,
    lens_a: _Lens | None = None,
    lens_b: _Lens | None = None,
) -> _Floats: ...
def find_homography_as_opencv(
    a: ArrayLike,
    b: ArrayLike,
    method: int | None,
    threshold: float | None,
    iterations: int | None,
    confidence: float | None,
    /,
) -> MatrixEstimate: ...
def find_many(
    find: object, calls: list[tuple[tuple[object, ...], dict[str, Any]]], threads: int, /
) -> list[Any]: ...
def required_trials(inlier_ratio: float, sample_size: int, confidence: float = ...) -> float: ...
def chi_squared_gate(sigma: float, dimensions: int, alpha: float = ...) -> float: ...

_Method: TypeAlias = Literal["ransac", "least_squares", "huber", "cauchy", "em"]

@type_check_only
class FitOptions(RansacOptions, total=False):
    method: _Method
    threads: int

class HyperplaneEstimate(Estimate):
    normal: _Floats | None
    offset: float | None
    method: _Method | None
    note: str | None
    probabilities: _Floats | None

class RegressionEstimate(Estimate):
    coefficients: _Floats | None
    intercept: float | None
    method: _Method | None
    note: str | None
    probabilities: _Floats | None

class RigidEstimate(Estimate):
    matrix: _Floats | None
    rotation: _Floats | None
    translation: _Floats | None
    scale: float | None

class SphereEstimate(Estimate):
    centre: _Floats | None
    radius: float | None

def fit_sphere(points: ArrayLike, **options: Unpack[RansacOptions]) -> SphereEstimate: ...
def fit_hyperplane(
    points: ArrayLike,
    *,
    normal: ArrayLike | None = None,
    within: float | None = None,
    **options: Unpack[FitOptions],
) -> HyperplaneEstimate: ...
def fit_regression(
    X: ArrayLike, y: ArrayLike, **options: Unpack[FitOptions]
) -> RegressionEstimate: ...
def find_rigid(
    a: ArrayLike, b: ArrayLike, *, scale: bool = ..., **options: Unpack[RansacOptions]
) -> RigidEstimate: ...
def read_cloud(path: object, /) -> tuple[_Floats, list[str]]: ...
def find_planes(
    points: ArrayLike, count: int, normal: ArrayLike | None, within: float | None, options: object
) -> tuple[_Status, list[tuple[_Floats, float, float, float]], NDArray[np.int32], _Floats]: ...
def register_clouds(
    a: ArrayLike, b: ArrayLike, options: object
) -> tuple[_Status, _Floats | None, float, float, float]: ...

_Path: TypeAlias = str | os.PathLike[str]
PhotoLike: TypeAlias = _Path | NDArray[np.uint8] | NDArray[np.uint16] | NDArray[np.bool_]

@type_check_only
class FeatureOptions(TypedDict, total=False):
    features: Literal["sift", "orb"]
    max_features: int
    detect_megapixels: float
    ratio: float
    subpixel: bool
    align_megapixels: float
    threads: int

@type_check_only
class PairOptions(FeatureOptions, total=False):
    try_harder: bool
    mask_a: PhotoLike | None
    mask_b: PhotoLike | None

@type_check_only
class PhotoOptions(PairOptions, RansacOptions, total=False): ...

class Matches:
    ok: bool
    status: _Status
    a: _Floats
    b: _Floats
    quality: _Floats
    size_a: tuple[int, int]
    size_b: tuple[int, int]
    def __len__(self) -> int: ...

class PhotoMatrixEstimate(MatrixEstimate):
    matches: Matches

class PhotoPoseEstimate(RelativePoseEstimate):
    matches: Matches

def match(photo_a: PhotoLike, photo_b: PhotoLike, **options: Unpack[PairOptions]) -> Matches: ...
def homography_between(
    photo_a: PhotoLike,
    photo_b: PhotoLike,
    *,
    model: Literal["homography", "affine", "similarity"] = ...,
    **options: Unpack[PhotoOptions],
) -> PhotoMatrixEstimate: ...
def fundamental_between(
    photo_a: PhotoLike, photo_b: PhotoLike, **options: Unpack[PhotoOptions]
) -> PhotoMatrixEstimate: ...
def pose_between(
    photo_a: PhotoLike,
    photo_b: PhotoLike,
    K_a: ArrayLike | _Path | None = None,
    K_b: ArrayLike | _Path | None = None,
    *,
    distortion_a: ArrayLike | None = None,
    distortion_b: ArrayLike | None = None,
    lens_a: _Lens | None = None,
    lens_b: _Lens | None = None,
    **options: Unpack[PhotoOptions],
) -> PhotoPoseEstimate: ...
def read_camera(
    path: _Path, *, size: tuple[int, int] | None = None, lens: str = "auto"
) -> tuple[_Floats, _Floats]: ...
def exif_camera(path: _Path) -> _Floats: ...
def photos_in(folder: _Path, /) -> list[os.PathLike[str]]: ...
def match_all(
    photos: list[PhotoLike], mask: PhotoLike | None, neighbours: int, options: object
) -> tuple[dict[tuple[int, int], Matches], dict[int, str]]: ...

@type_check_only
class StitchOptions(TypedDict, total=False):
    projection: Literal["auto", "plane", "cylinder", "sphere"]
    motion: Literal["auto", "turning", "flat"]
    lens: Literal["auto", "rectilinear", "fisheye"]
    scale: float
    crop: bool
    local_warp: bool
    even_exposure: bool
    strict: bool
    threshold: float | None
    seed: int
    cache_megabytes: int
    features: Literal["sift", "orb"]
    max_features: int
    detect_megapixels: float
    ratio: float
    quality: int
    keep_location: bool
    threads: int

class Alignment:
    motion: Literal["turning", "flat"]
    projection: Literal["plane", "cylinder", "sphere"]
    size: tuple[int, int]
    @staticmethod
    def load(path: str | os.PathLike[str]) -> Alignment: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...
    def to_panorama(self, photo: int | str | os.PathLike[str], points: ArrayLike) -> _Floats: ...
    def to_photo(self, photo: int | str | os.PathLike[str], points: ArrayLike) -> _Floats: ...

_Placed: TypeAlias = tuple[int, str, _Floats | None, _Floats | None, float | None, float, str]

def list_photos(inputs: Sequence[object], /) -> list[os.PathLike[str]]: ...
def stitch(
    photos: list[object],
    masks: list[object],
    files: Sequence[object],
    outputs: Sequence[object],
    alignment: Alignment | None,
    alpha: bool,
    camera: object,
    distortion: object,
    progress: object,
    options: object,
) -> tuple[
    _Status,
    str,
    NDArray[np.uint8] | NDArray[np.uint16] | None,
    list[_Placed],
    list[tuple[int, str, str]],
    list[str],
    Alignment | None,
]: ...

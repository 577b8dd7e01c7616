"""Robust geometry from photos and noisy data."""

from typing import TYPE_CHECKING

from . import cv as cv
from ._native import *  # noqa: F403 (the estimators and their results)
from ._native import Alignment as Alignment
from ._native import Estimate as Estimate
from ._native import Matches as Matches
from ._native import PhotoMatrixEstimate as PhotoMatrixEstimate
from ._native import PhotoPoseEstimate as PhotoPoseEstimate
from ._native import Pose as Pose
from ._native import __version__ as __version__
from ._native import chi_squared_gate as chi_squared_gate
from ._native import exif_camera as exif_camera
from ._native import fundamental_between as fundamental_between
from ._native import homography_between as homography_between
from ._native import match as match
from ._native import pose_between as pose_between
from ._native import read_camera as read_camera
from ._native import required_trials as required_trials
from ._native import triangulate as triangulate
from .batch import Refusal as Refusal
from .batch import find_many as find_many
from .clouds import Planes as Planes
from .clouds import Registration as Registration
from .clouds import find_planes as find_planes
from .clouds import read_cloud as read_cloud
from .clouds import register_clouds as register_clouds
from .matching import AllMatches as AllMatches
from .matching import match_all as match_all
from .panorama import LeftOut as LeftOut
from .panorama import Panorama as Panorama
from .panorama import PlacedPhoto as PlacedPhoto
from .panorama import stitch as stitch

if TYPE_CHECKING:
    from .regressor import RobustRegressor as RobustRegressor
else:

    def __getattr__(name: str) -> object:
        # scikit-learn is optional, and takes a second to import.
        if name == "RobustRegressor":
            from .regressor import RobustRegressor

            return RobustRegressor
        raise AttributeError(f"module 'tiepoint' has no attribute {name!r}")

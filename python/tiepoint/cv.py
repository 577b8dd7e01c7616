"""Stand-ins for OpenCV's functions, with its arguments and results."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

__all__ = ["findHomography"]


def findHomography(
    srcPoints: ArrayLike,
    dstPoints: ArrayLike,
    method: int | None = None,
    ransacReprojThreshold: float | None = None,
    mask: object = None,
    maxIters: int | None = None,
    confidence: float | None = None,
) -> tuple[NDArray[np.float64] | None, NDArray[np.uint8]]:
    """Stands in for cv2.findHomography: returns the matrix, or None, and an (N, 1) mask of 0 and 1.

    Every method is robust here. As in OpenCV, 0 and LMEDS take no threshold, and RHO and
    USAC_PROSAC expect the best matches first.
    """
    estimate = _native.find_homography_as_opencv(
        srcPoints, dstPoints, method, ransacReprojThreshold, maxIters, confidence
    )
    return estimate.matrix, estimate.inliers.astype(np.uint8).reshape(-1, 1)

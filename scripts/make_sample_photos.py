#!/usr/bin/env python3
"""Renders assets/panorama-{left,right}.jpg: two views of one photo through a turning camera.

The photo comes with Debian's lomiri-wallpapers-16.04. Needs numpy, opencv-python and pillow.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

SOURCE = "/usr/share/backgrounds/picosdeeuropa_by_Aitzol_Berasategi.jpg"
CREDIT = "After a photo by Aitzol Berasategi, CC BY 4.0"
WIDTH, HEIGHT = 1080, 810
FOCAL_35MM = 48
FOCAL = FOCAL_35MM * np.hypot(WIDTH, HEIGHT) / np.hypot(36, 24)
SOURCE_FIELD_OF_VIEW = 72
# The rotation vector source_from_camera in degrees, and the exposure of each view.
VIEWS = {"left": ((6.3, -13.0, -0.2), 1.0), "right": ((5.9, 13.0, 0.3), 0.88)}


def render(source: Image.Image, degrees: tuple[float, float, float], gain: float) -> Image.Image:
    """Renders at twice the size and then shrinks, so that fine detail does not alias."""
    source_focal = source.width / 2 / np.tan(np.radians(SOURCE_FIELD_OF_VIEW / 2))
    x, y = np.meshgrid(*((np.arange(2 * side) + 0.5 - side) / 2 for side in (WIDTH, HEIGHT)))
    rays = np.dstack([x, y, np.full_like(x, FOCAL)]) @ cv2.Rodrigues(np.radians(degrees))[0].T
    where = source_focal * rays[..., :2] / rays[..., 2:] + (np.array(source.size) - 1) / 2
    u, v = where.astype(np.float32).transpose(2, 0, 1)
    view = cv2.remap(np.asarray(source), u, v, cv2.INTER_CUBIC)
    view = cv2.resize(view, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return Image.fromarray(cv2.convertScaleAbs(view, alpha=gain))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default=SOURCE)
    source = Image.open(parser.parse_args().source).convert("RGB")
    exif = Image.Exif()
    exif[ExifTags.Base.Copyright] = CREDIT
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = FOCAL_35MM
    assets = Path(__file__).resolve().parent.parent / "assets"
    for name, (degrees, gain) in VIEWS.items():
        view = render(source, degrees, gain)
        view.save(assets / f"panorama-{name}.jpg", quality=82, optimize=True, exif=exif)


if __name__ == "__main__":
    main()

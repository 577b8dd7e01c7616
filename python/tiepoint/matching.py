"""Matching many photos at once."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class AllMatches:
    """What `match_all` returns."""

    photos: list[_native.PhotoLike]
    pairs: dict[tuple[int, int], _native.Matches]
    """The matches of photos i and j, for i < j."""
    left_out: dict[int, str]
    """Why each unreadable photo was skipped."""

    @property
    def ok(self) -> bool:
        """Whether any pair has matches."""
        return any(self.pairs.values())

    @property
    def status(self) -> str:
        """'ok' or 'too_few_points'."""
        return "ok" if self.ok else "too_few_points"

    def __bool__(self) -> bool:
        return self.ok


def match_all(
    photos: str | os.PathLike[str] | Iterable[_native.PhotoLike],
    *,
    neighbours: int = 0,
    mask: _native.PhotoLike | None = None,
    **options: Unpack[_native.FeatureOptions],
) -> AllMatches:
    """Matches every pair in a folder, or among paths or arrays, detecting each photo once.

    With `neighbours`, each photo is paired with only so many after it. A file that cannot be read
    is listed in `left_out`, and the rest go on. `mask` applies to every photo.
    """
    listed: list[_native.PhotoLike] = list(
        _native.photos_in(photos) if isinstance(photos, str | os.PathLike) else photos
    )
    return AllMatches(listed, *_native.match_all(listed, mask, neighbours, options))

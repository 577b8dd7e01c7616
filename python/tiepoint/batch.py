"""Many pairs at once, across all cores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _native

_Result = TypeVar("_Result", bound=_native.Estimate)


@dataclass(frozen=True)
class Refusal:
    """Stands in for the estimate of a pair whose arguments were misuse."""

    error: str
    ok: bool = False
    status: str = "invalid"

    def __bool__(self) -> bool:
        return False


def _arguments(pair: object) -> dict[str, Any] | None:
    if isinstance(pair, _native.Matches):
        return {name: getattr(pair, name) for name in ("a", "b", "quality", "size_a", "size_b")}
    if isinstance(pair, Mapping):
        return dict(pair)
    if isinstance(pair, Sequence) and len(pair) in (2, 4):
        return dict(zip(("a", "b", "K_a", "K_b"), pair, strict=False))
    return None


def find_many(
    find: Callable[..., _Result], pairs: Iterable[object], *, threads: int = 0, **shared: Any
) -> list[_Result | Refusal]:
    """What `find` gives for each pair, in order, computed on `threads` threads (0 for all cores).

    `find` is find_homography, find_affine, find_similarity, find_fundamental or find_relative_pose.
    A pair is (a, b), (a, b, K_a, K_b), a Matches, or a dict of the call's arguments. `shared`
    arguments go to every pair. A pair that would raise gives a Refusal, and the rest go on.
    """
    calls = [None if given is None else shared | given for given in map(_arguments, pairs)]
    results = _native.find_many(getattr(find, "__name__", repr(find)), calls, threads)
    return [Refusal(result) if isinstance(result, str) else result for result in results]

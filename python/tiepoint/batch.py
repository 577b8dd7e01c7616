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


def _call(pair: object, shared: dict[str, Any]) -> tuple[tuple[object, ...], dict[str, Any]]:
    if isinstance(pair, _native.Matches):
        pair = {name: getattr(pair, name) for name in ("a", "b", "quality", "size_a", "size_b")}
    if isinstance(pair, Mapping):
        return (), shared | dict(pair)
    return (tuple(pair) if isinstance(pair, Sequence) else (pair,)), dict(shared)


def find_many(
    find: Callable[..., _Result], pairs: Iterable[object], *, threads: int = 0, **shared: Any
) -> list[_Result | Refusal]:
    """What `find` gives for each pair, in order, computed on `threads` threads (0 for all cores).

    `find` is one of Tiepoint's estimators, such as find_homography or fit_hyperplane. A pair is a
    tuple of the call's positional arguments, such as (a, b) or (a, b, K_a, K_b), a dict of its
    keywords, a Matches, or its only array. `shared` arguments go to every pair. A pair that would
    raise gives a Refusal, and the rest go on.
    """
    results = _native.find_many(find, [_call(pair, shared) for pair in pairs], threads)
    return [Refusal(result) if isinstance(result, str) else result for result in results]

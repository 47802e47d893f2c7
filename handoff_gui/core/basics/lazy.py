"""A cached property that may wait for a share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class lazy(Generic[T]):
    """Python 3.11's `cached_property` has one lock for all instances, so one dead share would stall every site."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value

"""Parallel work inside one item, for when there are fewer items than cores."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tfx_vision.errors import BadItem

In = TypeVar("In")
Out = TypeVar("Out")


def ordered_map(
    function: Callable[[In], Out], values: Iterable[In], threads: int
) -> Generator[Out, None, None]:
    """`map` on threads. It reads only a little ahead, and raises exactly where `map` would."""
    if threads == 1:
        yield from map(function, values)
        return
    pending: deque[Future[Out]] = deque()
    source = iter(values)
    damage = None
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            try:
                pending.append(pool.submit(function, next(source)))
            except StopIteration:
                break
            except BadItem as error:
                damage = error
                break
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
    if damage:
        raise damage

"""Calling code that uses the database from the event loop."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from django.db import close_old_connections

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Borrow one of the loop's threads, and with it that thread's lasting database connection."""

    def call() -> T:
        close_old_connections()
        return function(*args, **kwargs)

    return await asyncio.to_thread(call)

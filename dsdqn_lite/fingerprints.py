"""Notice that the code of a user's task has changed since results were made with it."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import closing
from types import CodeType, FunctionType
from typing import Any

from .tasks import Task
from .time_limits import layers

LIBRARIES = {"abc", "ale_py", "builtins", "dsdqn_lite", "gymnasium", "minatar", "typing"}


def fingerprint(task: Task) -> dict[str, str]:
    """Digest the task's function and its environment's classes, but not their comments.

    Compiled code differs between versions of Python, so that is the key.
    """
    with closing(task.make()) as env:
        classes = [parent for layer in layers(env) for parent in type(layer).__mro__]
    seen: set[Any] = set()
    text = repr([word for thing in (task.source, *classes) for word in _words(thing, seen)])
    python = "python {}.{}".format(*sys.version_info)
    return {python: hashlib.sha256(text.encode()).hexdigest()}


def _words(thing: Any, seen: set[Any]) -> Iterator[Any]:
    """Yield what a class or function is made of, with the helpers and CONSTANTS that it names."""
    if not isinstance(thing, type | FunctionType) or thing in seen:
        return
    seen.add(thing)
    if str(thing.__module__).partition(".")[0] in LIBRARIES:
        return
    if isinstance(thing, type):
        named = dict(vars(thing))
    else:
        codes = list(_codes(thing.__code__))
        yield [(c.co_code, c.co_names, _plain(c.co_consts)) for c in codes]
        yield _plain(thing.__defaults__), _plain(thing.__kwdefaults__)
        named = {name: thing.__globals__.get(name) for code in codes for name in code.co_names}
    for name, value in named.items():
        if name.isupper():
            yield _plain(value)
        if getattr(value, "__module__", None) == thing.__module__:
            yield from _words(value, seen)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _plain(value: Any) -> Any:
    """Keep the numbers and text in a value. Anything else may print differently in each process."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float | str) else None

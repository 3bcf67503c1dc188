"""What only the book's pages need: `ds.check`, and the code of its chapters' studies."""

from collections.abc import Callable
from typing import Any

from ..support import validate
from .exercises import EXERCISES
from .exercises.judging import Verdict, judge


def check(exercise: str, answer: Callable[..., Any]) -> Verdict:
    """Try your function on random cases, and say whether it is right or what went wrong.

    The verdict shows as text, and is true if the answer is right. A wrong answer raises nothing.
    """
    if not callable(answer):
        raise ValueError(f"Pass the function itself, as in ds.check({exercise!r}, my_function).")
    return judge(EXERCISES[validate.choice("exercise", exercise, EXERCISES)], answer)

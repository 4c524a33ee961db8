"""Pydantic's complaint about a file, as one line."""

from pydantic import ValidationError

from jostle.core.errors import InputError


def first_problem(error: ValidationError) -> InputError:
    problem = error.errors()[0]
    where = "".join(
        f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]
    )[1:]
    if problem["type"] == "missing":
        return InputError(f"It lacks {where}.")
    reason = problem["msg"].replace("Input ", "it ", 1).partition(" or instance of")[0]
    return InputError(f"{where} can't be {repr(problem['input'])[:60]}: {reason}.")

"""Attributes set on single objects, never on classes, to be put back later."""

from __future__ import annotations

from typing import Any, Callable, ContextManager

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._before: list[tuple[object, str, object]] = []

    def __enter__(self) -> Patches:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def set(self, target: object, name: str, value: object) -> None:
        self._before.append((target, name, vars(target).get(name, _ABSENT)))
        setattr(target, name, value)

    def wrap(self, target: object, name: str, around: Callable[[], ContextManager[Any]]) -> None:
        method = getattr(target, name)

        def wrapped(*arguments: Any, **options: Any) -> Any:
            with around():
                return method(*arguments, **options)

        self.set(target, name, wrapped)

    def undo(self) -> None:
        while self._before:
            target, name, value = self._before.pop()
            if value is _ABSENT:
                vars(target).pop(name, None)
            else:
                setattr(target, name, value)

"""Fill MMEngine's registries on `import mmsustain`, whichever of the two is imported first.

Importing MMEngine here would make every report wait for it, and for torch.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType


def register_with_mmengine() -> None:
    if 'mmengine' in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _AfterMMEngine())


def _register() -> None:
    # MMEngine can be installed without torch, to read configs. Nothing can train there.
    with suppress(ModuleNotFoundError):
        import_module('mmsustain.engine')


class _AfterMMEngine:
    """An import finder that lets MMEngine load as usual, and then registers."""

    def __init__(self) -> None:
        self._searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != 'mmengine' or self._searching:
            return None
        self._searching = True
        try:
            spec = find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                _register()

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec

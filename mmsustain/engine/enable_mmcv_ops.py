"""Name this module in a config's `custom_imports` to train under mmcv-lite with any tool."""

from mmsustain.engine.mmcv_ops import enable

enable()

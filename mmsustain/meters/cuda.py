"""Ask the CUDA driver which cards this process uses, without ever starting it.

This is exact in containers, where NVML's process ids are not ours, and for any framework.
"""

from __future__ import annotations

import ctypes
import os
import uuid


def devices() -> dict[str, bool]:
    """The UUID of each visible card, and whether we hold a context on it. Empty before cuInit."""
    try:
        if os.name == 'nt':
            driver = ctypes.CDLL('nvcuda.dll')
        else:
            driver = ctypes.CDLL('libcuda.so.1', mode=os.RTLD_NOLOAD)
    except OSError:
        return {}
    count = ctypes.c_int()
    if driver.cuDeviceGetCount(ctypes.byref(count)):
        return {}
    in_use: dict[str, bool] = {}
    for ordinal in range(count.value):
        device, flags, active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        raw = ctypes.create_string_buffer(16)
        # Unlike cuDeviceGetUuid_v2, this names the whole card of a MIG instance.
        if driver.cuDeviceGet(ctypes.byref(device), ordinal) or driver.cuDeviceGetUuid(raw, device):
            continue
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        card = f'GPU-{uuid.UUID(bytes=raw.raw)}'
        in_use[card] = in_use.get(card, False) or bool(active.value)
    return in_use

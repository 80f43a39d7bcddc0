"""What your accuracy costs in energy, for OpenMMLab and any training loop."""

from __future__ import annotations

from importlib import import_module

from mmsustain.registration import register_with_mmengine

__version__ = '0.1.1'

# Names load on first use, so that a report never waits for torch nor `--help` for NumPy.
_MODULE_OF = {
    'EnergyHook': 'engine.hook',
    'SustainabilityEvaluator': 'engine.evaluator',
    'CohenKappa': 'engine.kappa',
    'TimeLimitHook': 'engine.time_limit',
    'track': 'tracking.track',
    'CpuTimeMeter': 'meters.cpu_time',
    'FixedPowerMeter': 'meters.fixed',
    'NvmlMeter': 'meters.nvml',
    'RaplMeter': 'meters.rapl',
    'AmdMeter': 'meters.amd',
    'AppleMeter': 'meters.apple',
    'JetsonMeter': 'meters.jetson',
    'IpmiMeter': 'meters.ipmi',
    'OpenZmeter': 'meters.openzmeter',
    'PrometheusMeter': 'meters.prometheus',
    'RedfishMeter': 'meters.redfish',
    'ShellyMeter': 'meters.shelly',
    'TasmotaMeter': 'meters.tasmota',
    'asc': 'scores.area',
    'cohen_kappa': 'scores.kappa',
    'kappa_level': 'scores.kappa',
    'fms': 'scores.point',
    'kei': 'scores.point',
    'sam': 'scores.point',
    'score': 'scores.point',
    'si': 'scores.point',
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f'mmsustain has no {name!r}; it has {", ".join(__all__)}')
    globals()[name] = getattr(import_module(f'mmsustain.{_MODULE_OF[name]}'), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_with_mmengine()

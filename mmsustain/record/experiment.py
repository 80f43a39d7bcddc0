"""What a record says of the experiment: enough to tell which runs can be compared or pooled."""

from __future__ import annotations

import json
import re
import zlib
from typing import Any, Mapping

# Runs that differ only in these are repeats of one experiment.
_INCIDENTAL = ('seed', 'work_dir', 'resume', 'launcher', 'experiment_name', 'visualizer')
_SECRET = re.compile(
    r'passw|passphrase|secret|credential|(^|_)(api_?key|access_?key|token|pwd|pass|auth)$',
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r'(?<=://)[^/@\s]+@')
_MAX_LIST = 100  # class names and palettes tell nothing here


def describe_experiment(
    config: Mapping[str, Any], dataset: str | None = None, parameters: int | None = None
) -> dict[str, Any]:
    plain = _plain(config)
    essence = {key: value for key, value in plain.items() if key not in _INCIDENTAL}
    if isinstance(randomness := essence.pop('randomness', None), dict):
        essence.update({f'randomness.{k}': v for k, v in randomness.items() if k != 'seed'})
    if plain.get('resume'):
        essence.pop('load_from', None)
    said = {key: value for key, value in essence.items() if value is not None}
    encoded = json.dumps(said, sort_keys=True).encode()
    return {
        'dataset': dataset or dataset_label(plain),
        'parameters': parameters,
        'fingerprint': f'{zlib.crc32(encoded):08x}{zlib.adler32(encoded):08x}' if said else None,
        'config': plain,
    }


def dataset_label(config: Mapping[str, Any], loader: str = 'val_dataloader') -> str | None:
    """The type and last folder of the dataset, which are alike on every machine."""
    mmcv_data = config.get('data')
    dataset = config.get(loader) or (isinstance(mmcv_data, Mapping) and mmcv_data.get('val'))
    while isinstance(dataset, Mapping) and 'dataset' in dataset:
        dataset = dataset['dataset']
    if not isinstance(dataset, Mapping) or 'type' not in dataset:
        return None
    kind = str(dataset['type']).rpartition('.')[2]
    folder = re.split(r'[\\/]', str(dataset.get('data_root') or '').rstrip('\\/'))[-1]
    return f'{kind} in {folder}' if folder else kind


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            str(key): '<hidden>'
            if _SECRET.search(str(key)) and isinstance(item, str)
            else _plain(item)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value[:_MAX_LIST]]
    if isinstance(value, str):
        return _LOGIN_IN_URL.sub('', value)
    if value is None or isinstance(value, (int, float)):
        return value
    if hasattr(value, '__name__'):
        return value.__name__
    return re.sub(r' at 0x[0-9a-f]+', '', _LOGIN_IN_URL.sub('', str(value)))[:200]

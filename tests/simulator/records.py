"""Records of runs that never happened, with figures that the caller chooses."""

from mmsustain.meters.base import Device
from mmsustain.record.experiment import describe_experiment
from mmsustain.record.history import History, Validation, new_id
from mmsustain.record.tally import Tally
from mmsustain.record.writer import Reading, RecordWriter

START_S = 1_800_000_000  # 2027-01-15 08:00 UTC


def write_steps(folder, steps, gpu='Card', basis='measured', start_s=START_S, **more):
    """Each step is (phase, seconds, watts, iteration, metrics or None). The CPU draws a fifth."""
    devices = [
        Device('GPU-1', 'gpu', gpu, 'NvmlMeter', basis, cuda_cores=4000, node='a'),
        Device('cpu', 'cpu', 'Chip', 'RaplMeter', basis, node='a'),
    ]
    segment, tally = new_id(), Tally.empty(devices)
    config, dataset = more.pop('config', {}), more.pop('dataset', 'digits')
    record = RecordWriter(folder / f'{segment}.energy.jsonl', print)
    header = {
        'format': 1,
        'mode': 'train',
        'unix_s': start_s,
        'settings': more,
        'experiment': describe_experiment(config, dataset, parameters=2_500_000),
        'history': History(lineage=[segment], tallies={segment: tally}).to_plain(),
    }
    record.write_event('start', header)
    record.write_reading(Reading(0, 'train', tally))
    for phase, seconds, watts, iteration, metrics in steps:
        gpu_j, cpu_j = tally.joules.get(phase, (0, 0))
        joules = [gpu_j + 0.8 * watts * seconds, cpu_j + 0.2 * watts * seconds]
        tally = tally._replace(
            joules={**tally.joules, phase: joules},
            seconds={**tally.seconds, phase: tally.seconds.get(phase, 0) + seconds},
        )
        record.write_reading(Reading(iteration, phase, tally))
        if metrics:
            validation = Validation(iteration, tally.energy('train'), metrics)
            record.write_event('validation', validation.to_plain())
    record.write_event('end', {'status': 'finished'})
    record.close()


def write_run(folder, curve, metric='mIoU', watts=360, readings=5, **more):
    """`curve` maps kWh of training to a value or to metrics. A validation takes 0.01 kWh."""
    steps, before_kwh = [], 0
    for point, (kwh, value) in enumerate(curve.items()):
        seconds = (kwh - before_kwh) * 3.6e6 / watts / readings
        for reading in range(1, readings + 1):
            steps.append(('train', seconds, watts, 50 * (point * readings + reading), None))
        metrics = value if isinstance(value, dict) else {metric: value}
        steps.append(('val', 200, 180, steps[-1][3], metrics))
        before_kwh = kwh
    write_steps(folder, steps, **more)

"""Real processes on gloo, over the simulated driver."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch.distributed as dist

from mmsustain.record.reader import records_in
from tests.engine import toy
from tests.simulator import driver as simulated

ROOT = Path(__file__).parents[2]
VISIBLE = [dict(type='NvmlMeter', gpus='visible')]


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return str(probe.getsockname()[1])


def one_rank(cfg, environment, node, library, fault):
    import ctypes

    import mmengine.runner.runner
    import pynvml

    from mmsustain.engine import launch
    from mmsustain.tracking.probe import Probe
    from mmsustain.tracking.tracker import Tracker

    os.environ.update(environment)
    mmengine.runner.runner.collect_env, socket.gethostname = dict, lambda: node
    pynvml.nvmlLib = ctypes.CDLL(library)
    driver, seen, sums = simulated.attach(), {'true_j': []}, []
    read, reduce, after_train = Probe._own_figures, dist.all_reduce, toy.Witness.after_train

    def read_with_truth(probe):
        seen['true_j'].append([card.true_j() for card in driver.cards[: driver.count]])
        return read(probe)

    def note(witness, runner):
        seen.update(rates=witness.rates, validated=witness.validated, collectives=len(sums))
        Path(cfg.work_dir, f'rank{dist.get_rank()}.json').write_text(json.dumps(seen))
        after_train(witness, runner)

    Probe._own_figures, toy.Witness.after_train = read_with_truth, note
    dist.all_reduce = lambda *a, **k: sums.append(1) or reduce(*a, **k)
    if fault:
        Tracker.validate = lambda *_: 1 / 0
    launch.train(cfg)
    dist.destroy_process_group()


@pytest.fixture
def run_ranks(processes, driver, driver_library):
    def run(cfg, places, faulty=None):
        """`places` holds each rank's node and card. Returns what each rank saw."""
        cfg.launcher = 'pytorch'
        shared = {
            'MASTER_ADDR': '127.0.0.1',
            'MASTER_PORT': free_port(),
            'GLOO_SOCKET_IFNAME': 'lo',
        }
        shared.update(WORLD_SIZE=str(len(places)), SIMULATED_DRIVER=os.environ['SIMULATED_DRIVER'])
        ranks = []
        for rank, (node, card) in enumerate(places):
            own = {'RANK': str(rank), 'LOCAL_RANK': '0', 'CUDA_VISIBLE_DEVICES': str(card)}
            arguments = (cfg, {**shared, **own}, node, str(driver_library), rank == faulty)
            ranks.append(processes.Process(target=one_rank, args=arguments))
            ranks[-1].start()
        for process in ranks:
            process.join(90)
            process.kill()
        assert [process.exitcode for process in ranks] == [0] * len(places)
        files = (Path(cfg.work_dir, f'rank{rank}.json') for rank in range(len(places)))
        return [json.loads(file.read_text()) for file in files]

    return run


@pytest.mark.parametrize(
    'places',
    [[('a', 0), ('a', 0)], [('a', 0), ('a', 1)], [('a', 0), ('a', 1), ('b', 2), ('b', 3)]],
    ids=['two on one GPU', 'two on two', 'four as two nodes'],
)
def test_each_gpu_and_node_counts_once_and_all_ranks_agree(
    tmp_path, driver, run_ranks, report, places
):
    driver.tick_s = 0  # or a run of seconds is all tick
    driver.plug(100, 200, 300, 400, 999)  # the last is another job's
    cards, nodes = {card for _, card in places}, {node for node, _ in places}
    watts = sum(100 * (card + 1) for card in cards) + 50 * len(nodes)
    hook = dict(
        meters=[*VISIBLE, dict(type='FixedPowerMeter', watts=50)],
        budget_kwh=watts * 4 / 3.6e6,
        val_points=3,
        anneal=True,
    )
    schedule = [dict(type='PolyLR', by_epoch=False)]
    cfg = toy.config(
        tmp_path / 'run',
        len(cards) > 1,
        3200,
        3200,
        hook,
        model__step_s=0.01,
        param_scheduler=schedule,
    )
    seen = run_ranks(cfg, places)

    assert len(records_in(tmp_path / 'run')) == 1
    (row,) = report(tmp_path / 'run')['runs']
    first_j, *_, last_j = seen[0]['true_j']
    gpu_j = sum(last_j[card] - first_j[card] for card in cards)
    assert row['kwh_by_kind']['gpu'] * 3.6e6 == pytest.approx(gpu_j, rel=0.005 + stall(seen))
    assert row['total_kwh'] * 3.6e6 == pytest.approx(
        watts * row['seconds'], rel=0.005 + stall(seen)
    )
    assert set(row['kwh_by_node']) == nodes and not row['shared_gpu']
    assert row['train_kwh'] == pytest.approx(hook['budget_kwh'], rel=0.05)
    assert len(seen[0]['validated']) == 3
    for other in seen[1:]:
        assert (other['rates'], other['validated']) == (seen[0]['rates'], seen[0]['validated'])


def stall(seen):
    """The ranks read at slightly different moments, as a share of the run."""
    firsts, lasts = ([rank['true_j'][end][0] for rank in seen] for end in (0, -1))
    return (max(firsts) - min(firsts) + max(lasts) - min(lasts)) / (lasts[0] - firsts[0])


def test_one_collective_an_interval_and_cpu_time_adds_up(tmp_path, driver, run_ranks, report):
    hook = {'meters': [dict(type='CpuTimeMeter')], 'interval': 20}
    counts = []
    for iterations in (400, 600):
        cfg = toy.config(tmp_path / f'{iterations}', False, iterations, iterations, hook)
        counts.append(run_ranks(cfg, [('a', 0), ('a', 0)])[0]['collectives'])
    assert counts[1] - counts[0] == 10
    assert len(report(tmp_path / '400')['runs'][0]['devices']) == 1


def test_a_rank_whose_meter_fails_hangs_nobody(tmp_path, driver, run_ranks, report):
    driver.plug(100, 200).hang_s = 0.6
    run_ranks(
        toy.config(tmp_path / 'slow', iterations=32, hook={'meters': VISIBLE}), [('a', 0), ('a', 1)]
    )
    driver.cards[1].hang_s, driver.cards[1].error = 0, simulated.GPU_IS_LOST
    run_ranks(toy.config(tmp_path / 'lost', hook={'meters': VISIBLE}), [('a', 0), ('a', 1)])
    (row,) = report(tmp_path / 'lost')['runs']
    assert (row['status'], row['complete'], row['fms']) == ('finished', False, None)


def test_a_fault_of_ours_on_one_rank_hangs_nobody(tmp_path, driver, run_ranks):
    seen = run_ranks(toy.config(tmp_path / 'run'), [('a', 0), ('a', 0)], faulty=1)
    assert [len(rank['rates']) for rank in seen] == [128, 128]


def test_the_launch_scripts_and_a_resume_on_another_number_of_ranks(
    tmp_path, monkeypatch, command, report
):
    monkeypatch.setenv('PYTHONPATH', str(ROOT), prepend=os.pathsep)

    def script(name, *arguments, **variables):
        environment = {'PYTHON': sys.executable, **variables}
        environment.update(PORT=free_port(), MASTER_PORT=free_port(), MASTER_ADDR='127.0.0.1')
        subprocess.run(
            [ROOT / 'tools' / name, *arguments], env={**os.environ, **environment}, check=True
        )

    work_dir = tmp_path / 'run'
    script('dist_train.sh', toy.saved(toy.config(work_dir, iterations=32)), '2')
    command('train', toy.saved(toy.config(work_dir, iterations=64)), '--resume')

    (tmp_path / 'scontrol').write_text('#!/bin/sh\necho localhost\n')
    (tmp_path / 'srun').write_text(
        '#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\n'
        'export SLURM_NTASKS=2 SLURM_NODELIST=localhost\n'
        'SLURM_PROCID=1 SLURM_LOCALID=1 "$@" & SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!\n'
    )
    for tool in ('srun', 'scontrol'):
        (tmp_path / tool).chmod(0o755)
    path, config = (
        f'{tmp_path}:{os.environ["PATH"]}',
        toy.saved(toy.config(work_dir, iterations=96)),
    )
    script('slurm_train.sh', 'main', 'job', config, work_dir, '--resume', GPUS='2', PATH=path)

    (row,) = report(work_dir)['runs']
    assert (row['iterations'], len(records_in(work_dir)), row['complete']) == (96, 3, True)
    assert row['total_kwh'] * 3.6e6 == pytest.approx(toy.WATTS * row['seconds'], rel=0.05)

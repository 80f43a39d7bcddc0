"""One tracker in one situation, for benchmarks/peers.py. Prints its error as JSON."""

from __future__ import annotations

import json
import os
import random
import sys
import time
from pathlib import Path

from benchmarks.trackers import TRACKERS
from tests.simulator.driver import TICK_S, attach

WINDOW_S, RAPL_W = 8.0, 100.0


def main(name: str, situation: str, folder: Path, billed: list[int]) -> float:
    """The error as a fraction of the truth, or of the whole machine's energy where that is 0."""
    driver, chance = attach(), random.Random(0)
    cards = driver.cards[: driver.count]
    for card in billed:
        cards[card].pids[0] = os.getpid()
    options = {'meters': [dict(type='RaplMeter', share='node')]} if situation == 'wrap' else {}
    tracker = TRACKERS[name](folder, **(options if name == 'mmsustain' else {}))
    # Long windows begin and end equally long after a tick of the counter, so none is luckier.
    start_s = (time.monotonic() // TICK_S + 5.25) * TICK_S
    time.sleep(start_s - time.monotonic())

    def billed_j() -> float:
        return sum(cards[card].true_j() for card in billed)

    def window(end_s: float) -> tuple[float, float, float, float]:
        """The truth inside and outside the tracker's two calls, all cards' joules, and seconds."""
        outer_j = billed_j()
        tracker.begin()
        inner_j, all_j, began_s = billed_j(), driver.true_j(), time.monotonic()
        while (left_s := end_s - time.monotonic()) > 0:
            time.sleep(min(chance.uniform(0.2, 0.6), left_s))
            if left_s > 0.6:
                for card in cards:
                    card.set_watts(chance.uniform(150, 350))
        inner_j, all_j = billed_j() - inner_j, driver.true_j() - all_j
        elapsed_s = time.monotonic() - began_s
        tracker.end()
        return inner_j, billed_j() - outer_j, all_j, elapsed_s

    def gpu_error(inner_j: float, outer_j: float, all_j: float, _: float) -> float:
        gpu_j = tracker.joules()[0]
        true_j = min(max(gpu_j, inner_j), outer_j)
        return (gpu_j - true_j) / (true_j or all_j)

    if situation == 'kill':
        window(start_s + 2)  # left out, since each tracker counts another part of its own start
        before_j = billed_j()
        tracker.begin()
        time.sleep(0.05)  # for the first window to reach the disk
        saved_before_j = tracker.saved_gpu_j(folder)
        for number in range(1, 17):
            time.sleep(start_s + 2 + number * WINDOW_S / 16 - time.monotonic())
            tracker.end()
            tracker.begin()
        time.sleep(float(os.environ['KILL_AFTER_S']))
        result = {'true_j': billed_j() - before_j, 'saved_before_j': saved_before_j}
        print('\nRESULT', json.dumps(result), flush=True)
        os.kill(os.getpid(), 9)
    if situation == 'short':
        errors = []
        for _ in range(20):
            time.sleep(chance.uniform(0.1, 0.2))
            errors.append(abs(gpu_error(*window(time.monotonic() + 0.03))))
        return sum(errors) / len(errors)
    truths = window(start_s + WINDOW_S)
    if situation in ('wrap', 'neighbour'):
        return tracker.joules()[1] / (RAPL_W * truths[-1]) - (situation == 'wrap')
    return gpu_error(*truths)


if __name__ == '__main__':
    error = main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), json.loads(sys.argv[4]))
    print('\nRESULT', json.dumps({'error': error}), flush=True)
    os._exit(0)  # some trackers' threads never end

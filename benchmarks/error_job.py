"""One tracker in one situation, for benchmarks/peers.py. Prints its error as JSON."""

from __future__ import annotations

import json
import os
import random
import sys
import time
from pathlib import Path

from benchmarks.trackers import TRACKERS
from tests.simulator.driver import attach

WINDOW_S, RAPL_W = 8.0, 100.0


def main(name: str, situation: str, folder: Path, billed: list[int]) -> float:
    """The error as a fraction of the truth, or of the whole machine's energy where that is 0."""
    driver, chance = attach(), random.Random(0)
    cards = driver.cards[: driver.count]
    for card in billed:
        cards[card].pids[0] = os.getpid()
    tracker = TRACKERS[name](folder)
    time.sleep(0.5)

    def window(seconds: float) -> tuple[float, float, float]:
        tracker.begin()
        before_j, began_s = [card.true_j() for card in cards], time.monotonic()
        while (left_s := began_s + seconds - time.monotonic()) > 0:
            pause_s = time.monotonic() + min(chance.uniform(0.2, 0.6), left_s)
            while situation == 'wrap' and time.monotonic() < pause_s:
                pass  # the only busy process, so all of the CPU's energy is its own
            time.sleep(max(pause_s - time.monotonic(), 0))
            if left_s > 0.6:
                for card in cards:
                    card.set_watts(chance.uniform(150, 350))
        true_j = [card.true_j() - j for card, j in zip(cards, before_j)]
        elapsed_s = time.monotonic() - began_s
        tracker.end()
        return sum(true_j[card] for card in billed), sum(true_j), elapsed_s

    if situation == 'kill':
        true_j = sum(window(0.5)[0] for _ in range(16))
        tracker.begin()
        time.sleep(0.05)
        print('\nRESULT', json.dumps({'true_j': true_j + 0.05 * 250}), flush=True)
        os.kill(os.getpid(), 9)
    if situation == 'short':
        errors = []
        for _ in range(20):
            time.sleep(chance.uniform(0.1, 0.2))
            true_j = window(0.03)[0]
            errors.append(abs(tracker.joules()[0] / true_j - 1))
        return sum(errors) / len(errors)
    true_j, all_j, elapsed_s = window(WINDOW_S)
    gpu_j, cpu_j = tracker.joules()
    if situation in ('wrap', 'neighbour'):
        return cpu_j / (RAPL_W * elapsed_s) - (situation == 'wrap')
    return (gpu_j - true_j) / (true_j or all_j)


if __name__ == '__main__':
    error = main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), json.loads(sys.argv[4]))
    print('\nRESULT', json.dumps({'error': error}), flush=True)
    os._exit(0)  # some trackers' threads never end

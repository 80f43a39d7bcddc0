"""From paths to a finished report, which the renderers then only show."""

from __future__ import annotations

from typing import Any, Sequence

from mmsustain.errors import UserError
from mmsustain.report.comparison import Comparison, cohorts
from mmsustain.report.facts import Entry, calibrate
from mmsustain.report.options import Options
from mmsustain.report.run import Run
from mmsustain.report.sources import read_runs
from mmsustain.report.sweeps import sweeps_of
from mmsustain.report.verdict import verdict_of


class Report:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.options = options
        runs, self.problems = read_runs(paths, options)
        if not runs:
            more = f' (and {len(self.problems) - 1} more)' if len(self.problems) > 1 else ''
            raise UserError(self.problems[0] + more if self.problems else 'these paths hold no run')
        if options.calibration:
            self._calibrate(runs)
        entries = [Entry(run, options) for run in runs]
        self._check_options(entries)
        self.comparisons = [Comparison(cohort, options) for cohort in cohorts(entries, options)]
        self.verdicts = [verdict_of(comparison) for comparison in self.comparisons]
        self.unscored = [entry for entry in entries if not entry.scale]
        for place, comparison in enumerate(self.comparisons):
            for entry in comparison.entries:
                entry.row['comparison'] = place
        for entry in self.unscored:
            entry.row['comparison'] = None
        self.entries = [e for each in self.comparisons for e in each.entries] + self.unscored

    def to_plain(self, with_sweeps: bool = False) -> dict[str, Any]:
        """What `--json` prints. `settings` are those of the first comparison."""
        comparisons = []
        for comparison, verdict in zip(self.comparisons, self.verdicts):
            names = [entry.run.name for entry in comparison.entries]
            plain = {
                'dataset': comparison.dataset,
                'settings': {**comparison.settings, 'rule': comparison.rule},
                'runs': names,
                'verdict': verdict._asdict(),
                'tests': comparison.tests,
            }
            if with_sweeps:
                plain['sweeps'] = {k: v.to_plain(names) for k, v in sweeps_of(comparison).items()}
            comparisons.append(plain)
        no_settings = dict.fromkeys(('metric', 'alpha', 'beta', 'w_max_kwh'))
        return {
            'settings': self.comparisons[0].settings if comparisons else no_settings,
            'runs': [entry.row for entry in self.entries],
            'groups': [
                {**group.to_plain(), 'comparison': place}
                for place, comparison in enumerate(self.comparisons)
                for group in comparison.groups
            ],
            'comparisons': comparisons,
            'problems': self.problems,
        }

    def _calibrate(self, runs: list[Run]) -> None:
        assert self.options.calibration
        refusals = []
        for run in runs:
            try:
                calibrate(run, self.options.calibration)
            except UserError as error:
                refusals.append(f'{run.name} is not calibrated: {error}')
                run.notes.append(f'reported uncalibrated: {error}')
        if len(refusals) == len(runs):
            raise UserError(refusals[0])

    def _check_options(self, entries: list[Entry]) -> None:
        """An option that fits no run at all is a typing error."""
        options, runs = self.options, [entry.run for entry in entries]
        validated = [run for run in runs if run.history.validations and run.history.complete]
        asked = options.scoring.metric or options.scoring.metric_range
        if asked and validated and not any(entry.scale for entry in entries):
            raise UserError(f'{validated[0].name} is {validated[0].notes[-1]}')
        key = options.group_by
        if key and key.lower() != 'gpu' and all(r.experiment.get('group') is None for r in runs):
            raise UserError(
                f'no config has {key}; --group-by takes gpu, or a dotted key such as '
                'train_dataloader.batch_size'
            )
        if unknown := options.other_meters.keys() - {run.name for run in runs}:
            raise UserError(f'--meters names the run {min(unknown)!r}, which is not in this report')

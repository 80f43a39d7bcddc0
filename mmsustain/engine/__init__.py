"""Everything that needs MMEngine. Importing it fills the registries."""

from mmsustain.engine import evaluator, hook, kappa, time_limit

__all__ = ['evaluator', 'hook', 'kappa', 'time_limit']

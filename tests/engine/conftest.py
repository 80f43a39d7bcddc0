import multiprocessing

import pytest


@pytest.fixture(autouse=True)
def quick_start(monkeypatch):
    """A Runner spends most of its start asking the compilers for their versions."""
    monkeypatch.setattr('mmengine.runner.runner.collect_env', dict)


@pytest.fixture(autouse=True)
def loud_faults(request, monkeypatch):
    """The hook hides its faults from training, and so would hide them from these tests."""
    if 'no_fault_of_ours' not in request.node.name:
        monkeypatch.setattr('mmsustain.EnergyHook._give_up', lambda *_: pytest.fail('gave up'))


@pytest.fixture(scope='session')
def processes():
    """Real processes that do not each wait for torch to import."""
    context = multiprocessing.get_context('forkserver')
    context.set_forkserver_preload(['tests.engine.toy', 'mmsustain.engine.launch', 'torch._dynamo'])
    return context

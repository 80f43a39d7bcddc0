import subprocess
import sys

import pytest
import torch
from mmengine.utils.dl_utils import mmcv_full_available

from mmsustain.engine import mmcv_ops
from mmsustain.errors import UserError

# What compiled mmcv 2.0.1 gives for masks 1..54, shaped (1, 9, 2, 3), with psa_type='collect'.
# For 'distribute' it gives the transpose.
COMPILED_COLLECT = torch.tensor(
    [
        [25, 20, 0, 10, 5, 0],
        [31, 26, 21, 16, 11, 6],
        [0, 32, 27, 0, 17, 12],
        [43, 38, 0, 28, 23, 0],
        [49, 44, 39, 34, 29, 24],
        [0, 50, 45, 0, 35, 30],
    ]
)

pytestmark = pytest.mark.skipif(mmcv_full_available(), reason='mmcv has its real extension')


@pytest.fixture(scope='module')
def ops():
    mmcv_ops.enable()
    import mmcv.ops

    return mmcv.ops


def test_psamask_gives_what_the_compiled_op_gives(ops):
    masks = torch.arange(1.0, 55).reshape(1, 9, 2, 3)
    assert ops.PSAMask('collect', (3, 3))(masks).reshape(6, 6).equal(COMPILED_COLLECT)
    assert ops.PSAMask('distribute', (3, 3))(masks).reshape(6, 6).equal(COMPILED_COLLECT.T)


@pytest.mark.parametrize('psa_type', ['collect', 'distribute'])
@pytest.mark.parametrize('mask_size', [(3, 5), (4, 2), (7, 9)])
def test_psamask_gradient_matches_finite_differences(ops, psa_type, mask_size):
    shape = (2, mask_size[0] * mask_size[1], 2, 3)
    masks = torch.randn(shape, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(ops.PSAMask(psa_type, mask_size), masks)


def test_another_op_says_how_to_get_mmcv(ops):
    with pytest.raises(UserError, match=r'op nms.*mim install'):
        ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([1.0]), 0.5)


def test_mmengine_is_not_told_that_the_ops_exist(ops):
    assert not mmcv_full_available()


def test_importing_leaves_it_off_and_a_real_extension_is_kept(tmp_path):
    (tmp_path / '_ext.py').write_text('REAL = True')
    script = f"""
import sys, mmengine, mmsustain, mmsustain.engine, mmcv
from mmsustain.engine.mmcv_ops import enable
assert 'mmcv._ext' not in sys.modules
mmcv.__path__.append({str(tmp_path)!r})
enable()
from mmcv._ext import REAL
print(REAL)
"""
    assert subprocess.check_output([sys.executable, '-c', script], text=True).strip() == 'True'

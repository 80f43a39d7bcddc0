_base_ = 'mmpretrain::_base_/models/efficientnet_b0.py'

# Downloads ImageNet weights. `--cfg-options model.pretrained=None` trains from scratch.
model = dict(
    pretrained='https://download.openmmlab.com/mmclassification/v0/efficientnet/'
    'efficientnet-b0_3rdparty_8xb32_in1k_20220119-a7e2a0b1.pth'
)

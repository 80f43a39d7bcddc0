_base_ = 'mmpretrain::_base_/models/swin_transformer/base_224.py'

# Downloads ImageNet weights. `--cfg-options model.pretrained=None` trains from scratch.
model = dict(
    pretrained='https://download.openmmlab.com/mmclassification/v0/swin-transformer/'
    'swin_base_224_b16x64_300e_imagenet_20210616_190742-93230b0d.pth',
    # No Mixup, CutMix or label smoothing: the paper has none.
    train_cfg=None,
    head=dict(loss=dict(_delete_=True, type='CrossEntropyLoss')),
)

_base_ = ['mmpretrain::_base_/models/swin_transformer/tiny_224.py', '../_base_/imagenette.py']

# No Mixup, CutMix or label smoothing: the paper has none.
model = dict(
    train_cfg=None, head=dict(num_classes=10, loss=dict(_delete_=True, type='CrossEntropyLoss'))
)

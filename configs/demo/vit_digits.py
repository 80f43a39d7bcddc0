_base_ = '../_base_/digits.py'

model = dict(
    type='ImageClassifier',
    backbone=dict(
        type='VisionTransformer',
        arch=dict(embed_dims=48, num_layers=2, num_heads=4, feedforward_channels=96),
        in_channels=1,
        img_size=8,
        patch_size=4,
        out_type='avg_featmap',
    ),
    head=dict(type='LinearClsHead', in_channels=48, num_classes=10),
)

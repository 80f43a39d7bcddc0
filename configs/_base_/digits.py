_base_ = 'mmpretrain::_base_/default_runtime.py'

pipeline = [dict(type='LoadImageFromFile', color_type='grayscale'), dict(type='PackInputs')]
digits = dict(type='CustomDataset', data_root='data/demo/digits', pipeline=pipeline)
train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    persistent_workers=False,
    dataset=dict(digits, data_prefix='train'),
    sampler=dict(type='InfiniteSampler'),
)
val_dataloader = dict(
    batch_size=120,
    num_workers=0,
    persistent_workers=False,
    dataset=dict(digits, data_prefix='val'),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_dataloader = val_dataloader
data_preprocessor = dict(num_classes=10, mean=[78.0], std=[96.0])
val_evaluator = [dict(type='Accuracy', topk=(1,)), dict(type='mmsustain.CohenKappa')]
test_evaluator = val_evaluator

optim_wrapper = dict(optimizer=dict(type='AdamW', lr=0.005))
param_scheduler = dict(type='CosineAnnealingLR', by_epoch=False)
train_cfg = dict(by_epoch=False, max_iters=300, val_interval=10)
val_cfg = dict()
test_cfg = dict()
randomness = dict(seed=0)

log_processor = dict(by_epoch=False)
default_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook', interval=10, metric='accuracy/top1'),
    logger=dict(interval=10, log_metric_by_epoch=False),
    checkpoint=dict(by_epoch=False, interval=300),
)

_base_ = 'mmpose::_base_/default_runtime.py'

custom_imports = dict(imports=['mmsustain.engine.enable_mmcv_ops'])

codec = dict(type='MSRAHeatmap', input_size=(64, 64), heatmap_size=(16, 16), sigma=1)
crop = [
    dict(type='LoadImage'),
    dict(type='GetBBoxCenterScale'),
    dict(type='TopdownAffine', input_size=codec['input_size']),
]
animals = dict(type='AP10KDataset', data_root='data/demo/ap10k', data_prefix=dict(img='data/'))
train_dataloader = dict(
    batch_size=16,
    sampler=dict(type='InfiniteSampler'),
    dataset=dict(
        animals,
        ann_file='annotations/ap10k-train-split1.json',
        pipeline=[*crop, dict(type='GenerateTarget', encoder=codec), dict(type='PackPoseInputs')],
    ),
)
val_dataloader = dict(
    batch_size=32,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        animals,
        ann_file='annotations/ap10k-val-split1.json',
        test_mode=True,
        pipeline=[*crop, dict(type='PackPoseInputs')],
    ),
)
test_dataloader = val_dataloader
val_evaluator = dict(type='PCKAccuracy', thr=0.1)
test_evaluator = val_evaluator

optim_wrapper = dict(optimizer=dict(type='Adam', lr=0.01))
train_cfg = dict(by_epoch=False, max_iters=100, val_interval=5)
randomness = dict(seed=0)

log_processor = dict(by_epoch=False)
default_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook', interval=5),
    logger=dict(interval=5, log_metric_by_epoch=False),
    checkpoint=dict(by_epoch=False, interval=100),
)

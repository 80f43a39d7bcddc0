# The KEI paper's Table 6, with its seed and its time limit.
_base_ = ['mmpretrain::_base_/datasets/imagenet_bs32.py', 'mmpretrain::_base_/default_runtime.py']

imagenette = dict(
    _delete_=True,
    type='CustomDataset',
    data_root='data/imagenette2',
    data_prefix='train',
    classes=[
        'tench', 'English springer', 'cassette player', 'chain saw', 'church',
        'French horn', 'garbage truck', 'gas pump', 'golf ball', 'parachute',
    ],
    pipeline={{_base_.test_pipeline}},
)  # fmt: skip
# The lists come from tools/prepare_imagenette.py.
train_dataloader = dict(
    batch_size=64,
    dataset=dict(
        imagenette, ann_file='meta/imagenette_train.txt', pipeline={{_base_.train_pipeline}}
    ),
)
val_dataloader = dict(batch_size=64, dataset=dict(imagenette, ann_file='meta/imagenette_val.txt'))
test_dataloader = dict(
    batch_size=64,
    dataset=dict(imagenette, ann_file='meta/imagenette_inference.txt', data_prefix='val'),
)
del imagenette

data_preprocessor = dict(num_classes=10)
val_evaluator = [dict(type='Accuracy', topk=(1,)), dict(type='mmsustain.CohenKappa')]
test_evaluator = val_evaluator

optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.001, momentum=0.9, weight_decay=0.0001))
train_cfg = dict(by_epoch=True, max_epochs=90, val_interval=1)
val_cfg = dict()
test_cfg = dict()
randomness = dict(seed=1)

default_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook'),
    time_limit=dict(type='mmsustain.TimeLimitHook', minutes=20),
    checkpoint=dict(max_keep_ckpts=1, save_best='kappa', rule='greater'),
)

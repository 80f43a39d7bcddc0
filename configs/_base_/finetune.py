# The first paper's classification runs. It names no optimiser and no length: see the READMEs.
_base_ = 'mmpretrain::_base_/default_runtime.py'

# A constant rate, so that a budget can end the run anywhere.
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=1e-4, weight_decay=0.05))
train_cfg = dict(by_epoch=True, max_epochs=50, val_interval=1)
val_cfg = dict()
test_cfg = dict()

default_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook', metric='accuracy/top1'),
    checkpoint=dict(max_keep_ckpts=1, save_best='accuracy/top1', rule='greater'),
)

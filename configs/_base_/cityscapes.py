# MMEngine forbids two bases to share a key, so the configs assign `paper_hooks` themselves.
custom_imports = dict(imports=['mmsustain.engine.enable_mmcv_ops'])

paper_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook', metric='aAcc'),
    checkpoint=dict(interval=1000, max_keep_ckpts=1, save_best='aAcc', rule='greater'),
)

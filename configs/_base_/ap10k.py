# MMEngine forbids two bases to share a key, so the configs assign these `paper_*` themselves.
custom_imports = dict(imports=['mmsustain.engine.enable_mmcv_ops'])

paper_loop = dict(_delete_=True, by_epoch=False, max_iters=30000, val_interval=500)
# Upstream's warm-up, and its steps at the same shares of the run (170 and 200 of 210 epochs).
paper_schedule = [
    dict(type='LinearLR', start_factor=0.001, end=500, by_epoch=False),
    dict(type='MultiStepLR', milestones=[24286, 28571], gamma=0.1, by_epoch=False),
]
paper_hooks = dict(
    energy=dict(type='mmsustain.EnergyHook', interval=50, metric='coco/AP .5'),
    logger=dict(log_metric_by_epoch=False),
    checkpoint=dict(by_epoch=False, interval=500, max_keep_ckpts=1),
)

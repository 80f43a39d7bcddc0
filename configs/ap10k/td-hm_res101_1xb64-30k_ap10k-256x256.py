_base_ = [
    'mmpose::animal_2d_keypoint/topdown_heatmap/ap10k/td-hm_res101_8xb64-210e_ap10k-256x256.py',
    '../_base_/ap10k.py',
]

train_cfg = {{_base_.paper_loop}}
param_scheduler = {{_base_.paper_schedule}}
default_hooks = {{_base_.paper_hooks}}
train_dataloader = dict(batch_size=64, sampler=dict(type='InfiniteSampler'))
log_processor = dict(by_epoch=False)

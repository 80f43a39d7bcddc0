_base_ = [
    'mmseg::mobilenet_v2/mobilenet-v2-d8_deeplabv3_4xb2-80k_cityscapes-512x1024.py',
    '../_base_/cityscapes.py',
]

train_dataloader = dict(batch_size=8)
train_cfg = dict(val_interval=1000)
default_hooks = {{_base_.paper_hooks}}

_base_ = [
    'mmseg::setr/setr_vit-l_pup_8xb1-80k_cityscapes-768x768.py',
    '../_base_/cityscapes.py',
]

train_dataloader = dict(batch_size=8)
train_cfg = dict(val_interval=1000)
default_hooks = {{_base_.paper_hooks}}

# The paper's sizes, in place of upstream's 2049x1025 and 768x768.
crop_size = (512, 1024)
_base_.train_dataloader.dataset.pipeline[2].scale = (2048, 1024)
_base_.train_dataloader.dataset.pipeline[3].crop_size = crop_size
_base_.val_dataloader.dataset.pipeline[1].scale = (2048, 1024)
_base_.test_dataloader.dataset.pipeline[1].scale = (2048, 1024)
model = dict(
    data_preprocessor=dict(size=crop_size), test_cfg=dict(crop_size=crop_size, stride=(341, 683))
)

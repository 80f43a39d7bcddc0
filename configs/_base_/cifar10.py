_base_ = ['mmpretrain::_base_/datasets/cifar10_bs16.py', './finetune.py']

# ImageNet's size and statistics, as in the paper.
data_preprocessor = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
pipeline = [dict(type='Resize', scale=(224, 224)), dict(type='PackInputs')]

train_dataloader = dict(batch_size=32, dataset=dict(pipeline=pipeline, download=False))
val_dataloader = dict(batch_size=32, dataset=dict(pipeline=pipeline, download=False))
test_dataloader = val_dataloader

_base_ = ['mmpretrain::_base_/datasets/imagenet_bs32.py', './finetune.py']

pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='Resize', scale=(224, 224)),
    dict(type='PackInputs'),
]
# Both lists come from tools/prepare_imagenet_subset.py, and name images of train/.
train_dataloader = dict(dataset=dict(ann_file='meta/imagenet_subset_train.txt', pipeline=pipeline))
val_dataloader = dict(
    dataset=dict(ann_file='meta/imagenet_subset_test.txt', data_prefix='train', pipeline=pipeline)
)
test_dataloader = val_dataloader

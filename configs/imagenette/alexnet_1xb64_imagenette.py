_base_ = ['../_base_/imagenette.py']

model = dict(
    type='ImageClassifier',
    backbone=dict(type='AlexNet', num_classes=10),
    head=dict(type='ClsHead', loss=dict(type='CrossEntropyLoss')),
)

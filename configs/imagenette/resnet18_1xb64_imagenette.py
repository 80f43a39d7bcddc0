_base_ = ['mmpretrain::_base_/models/resnet18.py', '../_base_/imagenette.py']

model = dict(head=dict(num_classes=10))

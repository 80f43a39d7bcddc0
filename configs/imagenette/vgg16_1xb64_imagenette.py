_base_ = ['mmpretrain::_base_/models/vgg16.py', '../_base_/imagenette.py']

model = dict(backbone=dict(num_classes=10))

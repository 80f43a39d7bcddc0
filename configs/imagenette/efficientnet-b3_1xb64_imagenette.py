_base_ = ['mmpretrain::_base_/models/efficientnet_b3.py', '../_base_/imagenette.py']

model = dict(head=dict(num_classes=10))

_base_ = './resnet-narrow_animals.py'

model = dict(backbone=dict(stem_channels=32, base_channels=32), head=dict(in_channels=32))

_base_ = ['../_base_/models/swin-base.py', '../_base_/cifar100.py']

model = dict(head=dict(num_classes=100))

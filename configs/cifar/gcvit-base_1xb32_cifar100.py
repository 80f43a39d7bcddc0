_base_ = ['../_base_/models/gcvit-base.py', '../_base_/cifar100.py']

model = dict(num_classes=100)

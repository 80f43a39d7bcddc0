_base_ = ['../_base_/models/gcvit-tiny.py', '../_base_/cifar10.py']

model = dict(num_classes=10)

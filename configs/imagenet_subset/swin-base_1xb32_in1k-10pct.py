_base_ = ['../_base_/models/swin-base.py', '../_base_/imagenet_subset.py']

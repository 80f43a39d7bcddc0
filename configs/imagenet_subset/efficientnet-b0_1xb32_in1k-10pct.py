_base_ = ['../_base_/models/efficientnet-b0.py', '../_base_/imagenet_subset.py']

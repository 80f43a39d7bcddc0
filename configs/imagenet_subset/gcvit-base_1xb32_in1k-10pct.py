_base_ = ['../_base_/models/gcvit-base.py', '../_base_/imagenet_subset.py']

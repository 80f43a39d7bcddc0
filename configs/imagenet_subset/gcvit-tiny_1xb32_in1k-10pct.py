_base_ = ['../_base_/models/gcvit-tiny.py', '../_base_/imagenet_subset.py']

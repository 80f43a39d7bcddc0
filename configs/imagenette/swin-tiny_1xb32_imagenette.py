_base_ = './swin-tiny_1xb64_imagenette.py'

train_dataloader = dict(batch_size=32)

_base_ = './vgg16_1xb64_imagenette.py'

train_dataloader = dict(batch_size=32)

# Downloads ImageNet weights. `--cfg-options model.pretrained=None` trains from scratch.
model = dict(type='TimmClassifier', model_name='gcvit_base', pretrained=True, num_classes=1000)

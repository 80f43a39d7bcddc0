import pytest

from mmsustain.scores.metrics import find_scale


@pytest.mark.parametrize(
    ('metrics', 'key', 'performance'),
    [
        ({'aAcc': 90, 'mIoU': 0.9, 'mAcc': 5}, 'mIoU', 0.009),
        ({'accuracy/top5': 99, 'accuracy/top1': 80, 'kappa': 0.7}, 'accuracy/top1', 0.8),
        ({'coco/AP .5': 0.9, 'coco/AP': 0.7, 'coco/AR': 0.8}, 'coco/AP', 0.7),
        ({'coco/bbox_mAP_50': 0.6, 'coco/bbox_mAP': 0.4}, 'coco/bbox_mAP', 0.4),
        ({'pascal_voc/AP50': 0.8, 'pascal_voc/mAP': 0.8}, 'pascal_voc/mAP', 0.8),
        ({'coco_panoptic/PQ': 40}, 'coco_panoptic/PQ', 0.4),
        ({'multi-label/mAP': 88}, 'multi-label/mAP', 0.88),
        ({'EPE': 12, 'AUC': 0.8, 'PCK': 0.9}, 'PCK', 0.9),
        ({'Head PCK': 96, 'PCK': 0.9, 'PCK@0.1': 0.3}, 'PCK', 0.009),  # MPII
        ({'coco/AP': -1}, 'coco/AP', None),
        ({'kappa': -0.2}, 'kappa', 0),
    ],
)
def test_main_metric_and_scale(metrics, key, performance):
    scale = find_scale(metrics, None, None)
    assert (scale.key, scale.performance(metrics[key])) == (key, pytest.approx(performance))


def test_a_range_can_fall():
    scale = find_scale({'NME': 0}, None, (0.1, 0))
    assert [scale.performance(v) for v in (0.025, 0.3)] == pytest.approx([0.75, 0])


def test_a_name_needs_no_prefix_unless_it_fits_several():
    assert find_scale({'accuracy/top1': 1, 'accuracy/top5': 1}, 'top5', None).key == 'accuracy/top5'
    with pytest.raises(ValueError, match='fits several'):
        find_scale({'a/mIoU': 1, 'b/mIoU': 1}, 'mIoU', None)


def test_no_scale_is_guessed_from_a_value():
    with pytest.raises(ValueError, match='metric_range'):
        find_scale({'accuracy': 0.9}, None, None)
    with pytest.raises(ValueError, match='past its best'):
        find_scale({'accuracy': 0}, None, (0, 1)).performance(85)

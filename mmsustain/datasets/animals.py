"""Generated stick animals in AP-10K's layout."""

from __future__ import annotations

import colorsys
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmsustain.datasets.drawing import near, save, with_noise

# AP-10K's keypoints in its order: where each rests on a unit square, and what it hangs from.
_KEYPOINTS = {
    'left_eye': (0.20, 0.02, 'nose'),
    'right_eye': (0.02, 0.05, 'nose'),
    'nose': (0.05, 0.25, 'neck'),
    'neck': (0.30, 0.25, 'root_of_tail'),
    'root_of_tail': (0.95, 0.22, 'neck'),
    'left_shoulder': (0.42, 0.47, 'neck'),
    'left_elbow': (0.42, 0.73, 'left_shoulder'),
    'left_front_paw': (0.40, 1.00, 'left_elbow'),
    'right_shoulder': (0.20, 0.47, 'neck'),
    'right_elbow': (0.15, 0.72, 'right_shoulder'),
    'right_front_paw': (0.10, 0.98, 'right_elbow'),
    'left_hip': (0.95, 0.47, 'root_of_tail'),
    'left_knee': (0.98, 0.73, 'left_hip'),
    'left_back_paw': (1.00, 1.00, 'left_knee'),
    'right_hip': (0.72, 0.45, 'root_of_tail'),
    'right_knee': (0.70, 0.72, 'right_hip'),
    'right_back_paw': (0.70, 0.98, 'right_knee'),
}
_NAMES = list(_KEYPOINTS)
_REST = np.array([(x, y) for x, y, _ in _KEYPOINTS.values()])
_BONES = [(index, _NAMES.index(parent)) for index, (*_, parent) in enumerate(_KEYPOINTS.values())]
_SIDE_PX = 128
_VISIBLE = 2  # COCO's flag


def write_animals(root: Path, train: int = 128, val: int = 32) -> None:
    """One animal to an image, each joint in a colour of its own. `val` also sizes the test set."""
    rng = np.random.default_rng(0)
    skeleton = [[start + 1, end + 1] for start, end in _BONES]
    category = dict(id=1, name='stick', supercategory='stick', keypoints=_NAMES, skeleton=skeleton)
    (root / 'annotations').mkdir(parents=True, exist_ok=True)
    first_id = 1
    for split, image_count in (('train', train), ('val', val), ('test', val)):
        images, annotations = [], []
        for image_id in range(first_id, first_id + image_count):
            joints, file_name = _pose(rng), f'{image_id:012d}.jpg'
            save(_photo(joints, rng), root / 'data' / file_name)
            images.append(dict(id=image_id, file_name=file_name, width=_SIDE_PX, height=_SIDE_PX))
            annotations.append(_annotation(image_id, joints))
        first_id += image_count
        coco = dict(info={}, images=images, annotations=annotations, categories=[category])
        (root / f'annotations/ap10k-{split}-split1.json').write_text(json.dumps(coco))


def _pose(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(-0.4, 0.4)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centred = (_REST - 0.5 + rng.uniform(-0.06, 0.06, _REST.shape)) @ turn
    return (centred * rng.uniform(0.55, 0.65) + 0.5) * _SIDE_PX


def _photo(joints: np.ndarray, rng: np.random.Generator) -> Image.Image:
    photo = Image.new('RGB', (_SIDE_PX, _SIDE_PX), near((70, 90, 60), rng))
    pen = ImageDraw.Draw(photo)
    fur = near((140, 120, 100), rng)
    for start, end in _BONES:
        pen.line([*joints[start], *joints[end]], fill=fur, width=4)
    for index, (x, y) in enumerate(joints):
        rgb = colorsys.hsv_to_rgb(index * 7 % len(joints) / len(joints), 1 - index % 2 / 2, 255)
        pen.ellipse([x - 4, y - 4, x + 4, y + 4], fill=tuple(map(round, rgb)))
    return with_noise(photo, rng)


def _annotation(image_id: int, joints: np.ndarray) -> dict:
    corner = joints.min(axis=0) - 4
    width, height = joints.max(axis=0) + 4 - corner
    return dict(
        id=image_id,
        image_id=image_id,
        category_id=1,
        iscrowd=0,
        bbox=[*corner, width, height],
        area=width * height,
        num_keypoints=len(joints),
        keypoints=[value for x, y in joints for value in (x, y, _VISIBLE)],
    )

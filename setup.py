"""Packaging. The metadata is in pyproject.toml; this file ships configs/ inside the package."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=['mmsustain*']), 'mmsustain.configs'],
    package_dir={'mmsustain.configs': 'configs'},
    package_data={
        'mmsustain': ['py.typed', '**/*.csv', '**/*.jinja'],
        'mmsustain.configs': ['**/*.py', '**/*.md'],
    },
    include_package_data=False,
)

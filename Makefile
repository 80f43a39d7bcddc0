PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint

setup: .venv/.installed

.venv/.installed: requirements-dev.txt pyproject.toml setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements-dev.txt -e .
	@# Upstream asks for the OpenCV build that needs libGL, which slim Linux images lack.
	$(BIN)/python -c 'import cv2' 2>/dev/null || \
		$(BIN)/pip install --force-reinstall --no-deps 'opencv-python-headless<4.12'
	touch $@

demo: setup
	$(BIN)/mmsustain demo

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

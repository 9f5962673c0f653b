#!/bin/sh
# Builds and runs the example. Start it with: cutool shell -- ./run.sh
set -e
python -m venv --clear build/venv
build/venv/bin/pip install --quiet .
build/venv/bin/python check.py

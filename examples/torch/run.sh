#!/bin/sh
# Builds and runs the example. Start it with: cutool shell -- ./run.sh
# pip downloads about 3 GB for torch.
set -e
python -m venv .venv
.venv/bin/pip install --quiet 'torch==2.16.*' numpy
.venv/bin/pip install --quiet --no-build-isolation .
.venv/bin/python check.py

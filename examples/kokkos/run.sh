#!/bin/sh
# Builds and runs the example. Start it with: cutool shell -- ./run.sh
set -e
build=build/$CUTOOL_PROFILE-$CUTOOL_TARGET
cmake --fresh -G Ninja -B "$build" >/dev/null
cmake --build "$build"
${CUTOOL_EMULATOR:+"$CUTOOL_EMULATOR"} "$build/reduce"

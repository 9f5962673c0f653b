name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
      - run: .ci/run

  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
      - run: scripts/test
      - uses: ./
        with:
          directory: examples/saxpy
          profile: cuda13
          binary: target/debug/cutool
      - run: ./run.sh
        working-directory: examples/saxpy

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      # This job keeps Ubuntu's restriction on user namespaces, as users' machines do.
      - uses: ./.github/actions/prepare
        with:
          allow-namespaces: "false"
      - run: cargo run --locked -- -C examples/saxpy lock --check
      - uses: ./
        with:
          directory: examples/saxpy
          binary: target/debug/cutool
      - run: ./run.sh
        working-directory: examples/saxpy
      - name: Build from source under that restriction
        run: |
          mkdir -p "$RUNNER_TEMP/project/.cutool/recipes" "$RUNNER_TEMP/project/source"
          cd "$RUNNER_TEMP/project"
          echo built >source/note
          printf '%s\n' '[tools]' 'note = { source = { path = "source" } }' >cutool.toml
          cat >.cutool/recipes/note.toml <<'END'
          name = "note"
          version = "1"
          build.script = 'cp "$src/note" "$out"'
          END
          cutool fetch
          grep built "$(cutool env --json | jq -r .CUTOOL_ENV)/note/note"

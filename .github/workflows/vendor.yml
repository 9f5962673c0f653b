# Builds with the recipes whose archives come from their vendors' own sites, which no other test contacts.
name: Pinned recipes

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  vendor:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
      - name: Kokkos
        run: cargo test --locked --test it -- --ignored vendor::kokkos
      - name: All the others
        if: ${{ !cancelled() }}
        run: "cargo test --locked --test it -- --ignored --skip vendor::kokkos vendor::"

# Proposes a recipe for NVIDIA's newest CUDA release, once a kernel has been built with it.
name: New CUDA releases

on:
  schedule:
    - cron: "41 5 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  propose:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - name: Look for a release with no recipe and no proposal
        id: newest
        run: |
          version=$(python3 -m pip index versions cuda-toolkit | sed -n 's/^cuda-toolkit (\([0-9]*\.[0-9]*\.[0-9]*\).*/\1/p')
          if ! grep -qxF "version = \"${version:?}\"" recipes/cuda-*.toml &&
            [ -z "$(git ls-remote --heads origin "cuda-$version")" ]; then
            echo "version=$version" >>"$GITHUB_OUTPUT"
          fi
      - if: steps.newest.outputs.version
        uses: ./.github/actions/prepare
      - name: Write the recipe, and open a pull request
        if: steps.newest.outputs.version
        env:
          VERSION: ${{ steps.newest.outputs.version }}
        run: |
          # A later patch gets a file of its own, so that locks which name the earlier one do not move.
          release=${VERSION%.*}
          [ ! -e "recipes/cuda-$release.toml" ] || release=$VERSION
          cargo run --locked -- recipe new "cuda@$release" --into .
          git switch -c "cuda-$VERSION"
          git add recipes
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com commit -m "Add CUDA $VERSION"
          git push origin "cuda-$VERSION"
          gh pr create --title "Add CUDA $VERSION" --body "Still to do by hand: its row in toolchains/drivers.toml, \
          the tables of docs/tools.md, its lines in tests/it/project/catalog, and scripts/hash-trees."

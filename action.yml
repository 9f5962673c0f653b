name: Set up cutool
description: Installs cutool, makes a project's locked toolchain ready, and gives its variables to the later steps.

inputs:
  directory:
    description: The folder that holds cutool.toml and cutool.lock.
    default: .
  target:
    description: One of the manifest's targets. The default is its first.
    default: ""
  profile:
    description: One of the manifest's profiles.
    default: ""
  link-only:
    description: Whether to take headers and link stubs in place of the GPU libraries, for a job that runs no GPU code.
    default: "false"
  binary:
    description: The URL or path of a cutool binary, in which {cpu} stands for x86_64 or aarch64. Without it, this action's own source is built with cargo.
    default: ""
  sha256:
    description: The SHA-256 of that binary, or of each that {cpu} can stand for. A URL needs one.
    default: ""
  cache:
    description: Whether to keep the store in GitHub's cache.
    default: "true"
  export:
    description: Whether the later steps get the toolchain's variables.
    default: "true"

outputs:
  key:
    description: The cache key of the store.
    value: ${{ steps.prepare.outputs.store-key }}

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        CHOICE: ${{ inputs.profile }}-${{ inputs.target }}
        LINK_ONLY: ${{ inputs.link-only }}
      run: |
        if [ ! -f cutool.lock ]; then
          echo "::error::There is no cutool.lock in $PWD. Run 'cutool lock', and commit the result."
          exit 1
        fi
        home=${CUTOOL_HOME:-$RUNNER_TEMP/cutool/home}
        lock=$(sha256sum <cutool.lock | cut -c-64)
        source=$(cd "$GITHUB_ACTION_PATH" &&
          find Cargo.toml Cargo.lock build.rs src recipes toolchains -type f -print0 |
          LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c-64)
        echo "CUTOOL_HOME=$home" >>"$GITHUB_ENV"
        # A store with stubs has a key of its own, since a cache entry is never completed.
        case ${LINK_ONLY,,}:${CUTOOL_LINK_ONLY-} in
          true:* | *:1 | *:true)
            echo CUTOOL_LINK_ONLY=1 >>"$GITHUB_ENV"
            CHOICE+=-link-only
            ;;
        esac
        echo "$RUNNER_TEMP/cutool/bin" >>"$GITHUB_PATH"
        {
          echo "store-key=cutool-store-1-$RUNNER_ARCH-$CHOICE-$lock"
          echo "program-key=cutool-program-$RUNNER_ARCH-${ImageOS:-other}-$source"
        } >>"$GITHUB_OUTPUT"

    - if: inputs.binary == ''
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/cutool/bin
        key: ${{ steps.prepare.outputs.program-key }}

    - name: Install cutool
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        root=$RUNNER_TEMP/cutool
        mkdir -p "$root/bin"
        case $RUNNER_ARCH in
          X64) cpu=x86_64 ;;
          ARM64) cpu=aarch64 ;;
          *) echo "::error::cutool runs on X64 and ARM64 runners, and this one is $RUNNER_ARCH." && exit 1 ;;
        esac
        BINARY=${BINARY//'{cpu}'/$cpu}
        case $BINARY in
          "")
            [ -x "$root/bin/cutool" ] || cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$root"
            exit
            ;;
          *://*)
            [ -n "$SHA256" ] || { echo "::error::A URL in 'binary' needs 'sha256'." && exit 1; }
            curl --fail --silent --show-error --location --retry 3 --output "$root/download" "$BINARY"
            ;;
          *) cp "$BINARY" "$root/download" ;;
        esac
        actual=$(sha256sum <"$root/download" | cut -c-64)
        if [ -n "$SHA256" ] && ! grep -qiwF "$actual" <<<"$SHA256"; then
          echo "::error::The check of the binary FAILED: its SHA-256 is $actual, which 'sha256' does not list."
          exit 1
        fi
        install "$root/download" "$root/bin/cutool"

    # Environments are links to these files, and cost less to make again than to carry.
    # The paths are read again when the job ends. A step's outputs are gone by then, and variables are not.
    - if: inputs.cache == 'true'
      uses: actions/cache@v6
      with:
        path: |
          ${{ env.CUTOOL_HOME }}/v1/objects
          ${{ env.CUTOOL_HOME }}/v1/trees
        key: ${{ steps.prepare.outputs.store-key }}

    - name: Fetch the toolchain
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        TARGET: ${{ inputs.target }}
        PROFILE: ${{ inputs.profile }}
        EXPORT: ${{ inputs.export }}
      run: |
        choice=(--locked ${TARGET:+--target "$TARGET"} ${PROFILE:+--profile "$PROFILE"})
        cutool fetch "${choice[@]}"
        if [ "$EXPORT" = true ]; then
          cutool env "${choice[@]}" --format github >>"$GITHUB_ENV"
        fi

name: Prepare a runner
description: Gives a hosted runner the Rust release, the disk space and the user namespaces that cutool's tests need.

runs:
  using: composite
  steps:
    - name: Install Rust
      shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"
    - name: Allow user namespaces, and make room
      if: runner.environment == 'github-hosted'
      shell: bash
      run: |
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
    - uses: Swatinem/rust-cache@v2

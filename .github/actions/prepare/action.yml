name: Prepare a runner
description: Gives a hosted runner the Rust release, the disk space and the user namespaces that cutool's tests need.

inputs:
  allow-namespaces:
    description: Whether to lift Ubuntu's restriction on user namespaces.
    default: "true"

runs:
  using: composite
  steps:
    - name: Install Rust
      shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"
    - name: Allow user namespaces
      if: runner.environment == 'github-hosted' && inputs.allow-namespaces == 'true'
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - name: Make room
      if: runner.environment == 'github-hosted'
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
    - uses: Swatinem/rust-cache@v2

# Builds a cutool project for each of its targets. Copy this file to the project's root.
# Set CUTOOL_URL and CUTOOL_SHA256 among the project's CI/CD variables, to where your team keeps the cutool binary.

build:
  image: buildpack-deps:bookworm-curl
  parallel:
    matrix:
      - TARGET: [x86_64, sbsa]
  variables:
    # GitLab caches only what is inside the project.
    CUTOOL_HOME: $CI_PROJECT_DIR/.cutool-home
  cache:
    key:
      prefix: cutool-$TARGET
      files: [cutool.lock]
    paths: [.cutool-home/v1/objects, .cutool-home/v1/trees]
  script:
    - mkdir -p "$CUTOOL_HOME/bin" && export PATH="$CUTOOL_HOME/bin:$PATH"
    - curl --fail --silent --show-error --location --output "$CUTOOL_HOME/bin/cutool" "$CUTOOL_URL"
    - echo "$CUTOOL_SHA256  $CUTOOL_HOME/bin/cutool" | sha256sum --check
    - chmod +x "$CUTOOL_HOME/bin/cutool"
    - cutool shell --locked --target "$TARGET" -- cmake -G Ninja -B "build/$TARGET"
    - cutool shell --locked --target "$TARGET" -- cmake --build "build/$TARGET"
  after_script:
    # An environment's folders are read-only, and a runner must be able to clear them.
    - find "$CUTOOL_HOME" -type d -exec chmod u+w {} +
  artifacts:
    paths: [build]

name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  build:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    strategy:
      matrix:
        include:
          # Not the latest system, so that the binary runs on more of the others.
          - { os: ubuntu-24.04, name: linux-x86_64 }
          - { os: windows-latest, name: windows-x86_64 }
          - { os: macos-latest, name: macos-arm64 }
    runs-on: ${{ matrix.os }}
    env:
      PACKAGE: flagfall-${{ github.ref_name }}-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo install --locked --profile dist --path . --root installed --no-track
      - name: Pack the program with its manual, completions and examples
        run: |
          mkdir -p "$PACKAGE/completions" packed
          cp -r installed/bin/* README.md LICENSE configs books docs "$PACKAGE"
          installed/bin/flagfall man "$PACKAGE/man1"
          for shell in bash zsh fish powershell; do
            installed/bin/flagfall completions "$shell" > "$PACKAGE/completions/flagfall.$shell"
          done
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "packed/$PACKAGE.zip" "$PACKAGE"
          else
            tar czf "packed/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: packed/*

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes flagfall-*
        env:
          GH_TOKEN: ${{ github.token }}

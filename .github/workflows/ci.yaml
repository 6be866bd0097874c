name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
env:
  CGO_ENABLED: "0"
jobs:
  linux:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        targets: [check-generated lint, test, test-long, test-race, test-dist, test-compose]
    steps:
      # The linter needs history to tell which code is new.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/casement
          key: tools-${{ matrix.targets }}-${{ hashFiles('lab/toolchain/**') }}
      # The chart's tests start pods in user namespaces, from which Ubuntu's AppArmor takes every capability.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: matrix.targets != 'test-compose'
        run: make ${{ matrix.targets }}
      # It starts a Docker daemon of its own.
      - if: matrix.targets == 'test-compose'
        run: sudo env "PATH=$PATH" make test-compose

  # The lab's Wine hosts are made for Debian 12's Wine, and need namespaces of their own.
  wine:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: golang:1.26-bookworm
      options: --privileged
    steps:
      # The upgrade test builds the last release from history.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/casement
          key: tools-wine-${{ hashFiles('lab/toolchain/**', 'lab/wine/template/**', 'lab/suites/upgrade/release/**') }}
      - run: |
          git config --global --add safe.directory "$PWD"
          apt-get update
          apt-get install -y --no-install-recommends wine wine64 gcc-mingw-w64-x86-64-win32 iproute2
      - run: make test-windows
      - run: make test-upgrade

  windows:
    name: agent on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, windows-2025]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test -count=1 ./agent/... ./cmd/casement-agent
      - run: go test -count=1 -tags=realhost ./agent/contract

# UNTESTED: this workflow has not been run yet.
name: build
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - if: runner.os == 'Linux'
        run: packaging/build.sh
      - if: runner.os != 'Linux'
        run: python packaging/bundle.py
      - uses: actions/upload-artifact@v4
        with: {name: "aisim-${{ matrix.os }}", path: dist/}

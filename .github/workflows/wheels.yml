name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python dev.py wheel
      - name: Take another Python, which the wheel must suit too
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install it, without a compiler
        run: |
          python -m pip install dist/*.whl
          python -m pip uninstall --yes numba llvmlite
      - name: Check the physics, every preset and a sweep
        working-directory: ${{ runner.temp }}
        run: |
          python -m jostle check
          python "$GITHUB_WORKSPACE/tests/every_preset.py" .
          python -m jostle sweep nbody/figure-eight --vary G=1,2 --until 1 -o sweep.csv
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: dist/*.whl

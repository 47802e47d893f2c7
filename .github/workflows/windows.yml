name: Windows

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  release:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: packaging/constraints.txt
      - name: Install
        run: python -m pip install -c packaging/constraints.txt -e ".[dev,postgres]" pyinstaller
      - name: Test
        run: python -m pytest
      - name: Build
        if: ${{ !cancelled() }}
        id: build
        run: python packaging/build.py
      - name: Smoke test
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: python -m pytest packaging/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: handoff-monitor
          path: |
            dist/*.exe
            dist/*.zip
            dist/*.txt
          if-no-files-found: error

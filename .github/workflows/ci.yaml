name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: test (${{ matrix.name }})
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: default versions, node: "", kubernetes: "" }
          - { name: Kubernetes 1.30 and Node 24, node: "24", kubernetes: "1.30" }
    env:
      WINDVANE_NODE: ${{ matrix.node }}
      WINDVANE_KUBERNETES: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: ${{ matrix.node || 20 }}
          cache: npm
      - uses: actions/cache@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
        with:
          path: ~/.cache/windvane
          # A key is saved only once, so each set of versions needs its own.
          key: programs-${{ runner.arch }}-${{ matrix.kubernetes }}-${{ matrix.node }}-${{ hashFiles('src/sandbox/programs.ts', 'test/support/programs.ts') }}
      - run: .ci/run
      - run: npm run test:package
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends prometheus
      - run: npm run test:rules

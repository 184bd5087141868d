name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: make lint

  test:
    name: ${{ matrix.make }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        make:
          - test ARGS="-m 'not browser'"
          - test ARGS="-m 'not browser'" DATABASE_URL=mysql://root@mariadb/test
          - test DATABASE_URL=postgres://postgres@postgres/test
          - test-install
          - chaos ARGS=--quick
    container:
      image: python:3.15-bookworm
      options: --init --privileged # Some tests make network namespaces.
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_DB: test
          POSTGRES_HOST_AUTH_METHOD: trust
        options: --health-cmd pg_isready --health-interval 2s --health-retries 30
      mariadb:
        image: mariadb:11
        env:
          MARIADB_DATABASE: test
          MARIADB_ALLOW_EMPTY_ROOT_PASSWORD: "1"
        options: --health-cmd "healthcheck.sh --connect" --health-interval 2s --health-retries 30
      redis:
        image: redis:7
    env:
      JOBFLOW_REQUIRE_SERVICES: "1"
      REDIS_URL: redis://redis
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/install-packages
      - name: Install servers for the tests that stop or crash their own
        run: |
          apt-get -qq install mariadb-server postgresql redis-server
          echo /usr/lib/postgresql/*/bin >>"$GITHUB_PATH"
      - run: make ${{ matrix.make }}

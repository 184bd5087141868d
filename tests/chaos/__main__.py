"""Run random pipelines while workers and servers fail, and check that nothing was lost."""

import argparse
import contextlib
import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random

import django

from tests import servers

# Jobs and faults
_FULL = {"postgresql": (100_000, 210), "mariadb": (6_000, 21), "sqlite": (4_000, 14)}
_QUICK = {"postgresql": (5_000, 21), "mariadb": (2_000, 14), "sqlite": (1_500, 10)}
_SERVERS = {"postgresql": servers.PostgreSQL, "mariadb": servers.MariaDB}
# Each kind of fault, and its share
_ANYWHERE = {
    "kill-job-process": 5,
    "kill-supervisor": 2,
    "sigterm": 2,
    "freeze-supervisor": 2,
    "freeze-worker": 2,
    "stop-redis": 1,
}
_WITH_A_SERVER = {
    "stale-commit": 1,
    "cut-connections": 4,
    "crash-database": 1,
    "restart-database": 1,
}


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="Small runs, about a minute in all.")
    add("--database", choices=_FULL, help="Default: each in turn.")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="Fixes the trees and faults.")
    add("--jobs", type=positive, help="On each database.")
    add("--faults", type=positive, help="Default: in proportion to the jobs.")
    add("--only", choices=_ANYWHERE | _WITH_A_SERVER, help="Use one kind of fault.")
    add("--logs", type=Path, help="Where to keep a failed run's. Default: the temporary folder.")
    add("--break-fencing", action="store_true", help="Show that the checker can fail.")
    options = parser.parse_args()
    if options.only in _WITH_A_SERVER and options.database not in _SERVERS:
        parser.error(f"{options.only} needs --database {' or '.join(_SERVERS)}")
    return options


def deal(options, count):
    """Every kind comes once before any comes twice, so a short run has them all."""
    shares = _ANYWHERE | (_WITH_A_SERVER if options.database in _SERVERS else {})
    kinds = [kind for turn in range(5) for kind, share in shares.items() if turn < share]
    deck = list(islice(cycle([options.only] if options.only else kinds), count))
    Random(options.seed).shuffle(deck)
    return deck


def run(options, folder):
    jobs, faults = (_QUICK if options.quick else _FULL)[options.database]
    faults = options.faults or max(10 * bool(options.jobs), faults * (options.jobs or jobs) // jobs)
    with contextlib.ExitStack() as stack:
        redis, database = stack.enter_context(servers.Redis(folder)), None
        if options.database in _SERVERS:
            database = stack.enter_context(_SERVERS[options.database](folder))
        os.environ.update(
            DJANGO_SETTINGS_MODULE="tests.chaos.settings",
            CHAOS_FOLDER=str(folder),
            CHAOS_DATABASE_URL=database.url if database else f"sqlite:///{folder}/db.sqlite3",
            CHAOS_REDIS_URL=redis.url,
            CHAOS_BREAKS_FENCING="yes" * options.break_fencing,
        )
        django.setup()
        logging.root.handlers[0].setStream((folder / "faults.log").open("w"))
        from tests.chaos.trial import Trial  # It needs the models.

        trial = Trial(options.seed, options.jobs or jobs, deal(options, faults), database, redis)
        trial.run()
    return trial


def main():
    options = parse()
    if not options.database:  # Django takes its settings once, so each has a process of its own.
        command = [sys.executable, "-m", "tests.chaos", *sys.argv[1:], f"--seed={options.seed}"]
        return any([subprocess.call([*command, f"--database={name}"]) for name in _FULL])  # noqa: C419
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="jobflow-chaos-", dir=options.logs)).resolve()
    began = time.monotonic()
    print(f"{options.database}, seed {options.seed}, logs in {folder}", flush=True)
    trial = run(options, folder)
    for name, figure in {"time": f"{time.monotonic() - began:.0f} s", **trial.figures()}.items():
        print(f"  {name:<11}{figure}")
    if not trial.violations:
        shutil.rmtree(folder)
        return 0
    for violation in trial.violations[:20]:
        print(f"    {violation:.300}")
    (folder / "violations").write_text("\n".join(trial.violations))
    (folder / "rows").write_text("\n".join(map(str, trial.client.stories.values())))
    print(f"  The ledger, the logs and all violations are kept in {folder}")
    return 1


if __name__ == "__main__":
    sys.exit(main())

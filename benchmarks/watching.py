"""What watching costs, with a real worker and one uvicorn process: python -m benchmarks.watching

It makes its own database beside the one in DATABASE_URL, and starts its own Redis.
"""

import argparse
import asyncio
import json
import os
import random
import resource
import signal
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import django
import psutil
from django.db import connections
from django.db.backends.signals import connection_created
from websockets.asyncio.client import connect

from benchmarks import clock, options, processes, project
from django_jobflow import Job

SETUPS = ("redis", "database")
JOBS = 200
# Listing this module as an app makes the worker import its jobs.
SETTINGS = """
from benchmarks.settings import *

INSTALLED_APPS += ["django.contrib.sessions", "benchmarks.watching"]
if url := os.environ.get("BENCH_REDIS"):
    config = {"hosts": [{"address": url, "socket_timeout": 15}]}
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": config}
    }
"""


class Flood(Job):
    calls: int

    def handle(self) -> float:
        began = clock.now()
        for done in range(self.calls):
            self.watcher.progress(done, self.calls)
        return (clock.now() - began) / self.calls


class SpeakRarely(Job):
    times: int

    def handle(self) -> None:
        pauses = random.Random(0)
        for _ in range(self.times):
            time.sleep(pauses.uniform(0.4, 0.6))
            self.watcher.notify(clock.now())
        time.sleep(0.5)


class ReportUntil(Job):
    path: str

    def handle(self) -> None:
        while not os.path.exists(self.path):
            self.watcher.ping()
            time.sleep(1)


def application():
    """The server. It ticks the shared clock for each query."""
    django.setup()
    from channels.routing import URLRouter

    from django_jobflow.routing import websocket_urlpatterns

    def counted(execute, *query):
        clock.tick()
        return execute(*query)

    def count_queries(connection, **kwargs):
        connection.execute_wrappers[:] = [counted]

    connection_created.connect(count_queries, weak=False)
    return URLRouter(websocket_urlpatterns)


@contextmanager
def server() -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.watching:application"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command += ["--port", str(port), "--lifespan", "off", "--log-level", "warning"]
    with processes.started(command) as started:
        process = psutil.Process(started.pid)
        while not any(each.status == psutil.CONN_LISTEN for each in process.net_connections()):
            if started.poll() is not None:
                raise RuntimeError("uvicorn did not start")
            time.sleep(0.05)
        yield f"ws://127.0.0.1:{port}/ws/jobflow/", process


def sign_in(user) -> str:
    from django.test import Client

    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].OutputString([])


async def subscribe(url: str, cookie: str, run):
    peer = await connect(url, additional_headers={"Cookie": cookie}, proxy=None, open_timeout=60)
    await peer.send(json.dumps({"subscribe": str(run.id)}))
    await peer.recv()
    return peer


async def until_the_end(peer) -> dict[str, float]:
    """When each message was first heard. Raises unless the run's success arrives."""
    heard: dict[str, float] = {}
    async with peer:
        while (state := json.loads(await peer.recv()))["status"] in ("waiting", "running"):
            if state["last_message"]:
                heard.setdefault(state["last_message"], clock.now())
    if state["status"] != "succeeded":
        raise RuntimeError(f"a run ended {state['status']}")
    return heard


def reporting_cost() -> None:
    run = Flood(5_000_000).dispatch().wait(120)
    writes = run.as_dict()["version"] - 1
    print(f"  progress(): {run.result * 1e6:.2f} µs a call")
    print(f"  5,000,000 calls: {writes} writes in {run.duration:.1f} s, with the start and end")


def delay(url: str, user, cookie: str, samples: int) -> None:
    async def listen(run):
        return await asyncio.wait_for(
            until_the_end(await subscribe(url, cookie, run)), 60 + samples
        )

    heard = asyncio.run(listen(SpeakRarely(samples).dispatch(owner=user)))
    delays = [(at - float(said)) * 1000 for said, at in heard.items()]
    middle, worst = statistics.median(delays), max(delays)
    print(f"  change to socket: median {middle:.0f} ms, worst {worst:.0f} ms, of {len(delays)}")


def crowd(url: str, process: psutil.Process, users, cookies: list[str], release: Path) -> None:
    runs = [ReportUntil(str(release)).dispatch(owner=user) for user in users]
    deadline = clock.now() + 60
    while any(run.refresh().status != "running" for run in runs):
        if clock.now() > deadline:
            raise RuntimeError(f"the worker did not start {JOBS} jobs at once")
        time.sleep(0.2)

    async def listen():
        listeners = []
        for size in (JOBS, len(cookies)):
            while wave := cookies[len(listeners) : min(size, len(listeners) + JOBS)]:
                peers = await asyncio.gather(
                    *map(partial(subscribe, url), wave, runs, strict=False)
                )
                listeners += [asyncio.create_task(until_the_end(peer)) for peer in peers]
            await asyncio.sleep(1)
            before = clock.count()
            process.cpu_percent()
            await asyncio.sleep(4)
            print(
                f"  {size:,} sockets on {JOBS} jobs: {(clock.count() - before) / 4:.0f} queries/s,"
                f" {process.cpu_percent():.0f}% of a core, {process.memory_info().rss >> 20} MB"
            )
        release.touch()
        ended = await asyncio.wait_for(asyncio.gather(*listeners), 60)
        print(f"  {len(ended):,} sockets got the final state")

    asyncio.run(listen())


def main() -> None:
    from benchmarks import storage  # It imports the database drivers, which workers need not.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setups", nargs="*", help=f"any of {', '.join(SETUPS)}; default: both")
    parser.add_argument("--sockets", type=options.positive, default=2000)
    parser.add_argument("--samples", type=options.positive, default=15)
    given = parser.parse_args()
    setups = options.chosen(parser, given.setups, SETUPS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "watching_settings.py").write_text(SETTINGS)
        (folder / "clock").touch()
        sys.path.append(str(folder))
        os.environ.update(
            PYTHONPATH=os.pathsep.join([str(folder), str(Path(__file__).parent.parent)]),
            DJANGO_SETTINGS_MODULE="watching_settings",
            BENCH_URL=stack.enter_context(storage.fresh(storage.SERVER, folder)),
            BENCH_CLOCK=str(folder / "clock"),
        )
        django.setup()
        stack.callback(connections.close_all)
        project.migrate()
        from django.contrib.auth.models import User

        users = [User.objects.create(username=f"user{index}") for index in range(JOBS)]
        cookies = [sign_in(users[index % JOBS]) for index in range(max(JOBS, int(given.sockets)))]
        for setup in setups:
            print(f"{setup} ({connections['default'].display_name})")
            redis = setup == "redis" and stack.enter_context(storage.fresh("redis://", folder))
            os.environ["BENCH_REDIS"] = redis or ""
            with project.worker("--threads", str(JOBS // 2)), server() as (url, process):
                reporting_cost()
                delay(url, users[0], cookies[0], max(1, int(given.samples)))
                crowd(url, process, users, cookies, folder / f"release-{setup}")


if __name__ == "__main__":
    from benchmarks import watching  # The jobs must have the names that the worker knows.

    watching.main()

import contextlib
import signal
import socket
import subprocess
import sys
import time

from django.contrib.auth import get_user_model
from django.core.management import BaseCommand, CommandError, call_command
from django.utils.crypto import get_random_string

HOST = "127.0.0.1"


class Command(BaseCommand):
    help = "Migrates, makes a demo login, and runs the web server and a worker until Ctrl-C."

    def add_arguments(self, parser):
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, port, **options):
        try:
            with socket.create_server((HOST, port)) as probe:
                port = probe.getsockname()[1]
        except (OSError, OverflowError) as error:
            raise CommandError(
                f"Cannot use port {port}: {error}. Choose another, as in: make demo PORT=8080"
            ) from None
        call_command("migrate", verbosity=0)
        password = reset_demo_user()
        self.stdout.write(f"\n  Open      http://{HOST}:{port}/")
        self.stdout.write(f"  Username  demo\n  Password  {password}\n\n  Ctrl-C stops it.\n\n")
        self.stdout.flush()
        server = f"uvicorn example_project.asgi:application --host {HOST} --port {port}"
        run_together(
            f"{server} --lifespan off --log-level warning",
            "django runworker --processes 1 --threads 4 --grace 2",
        )


def reset_demo_user():
    user, _ = get_user_model().objects.get_or_create(
        username="demo",
        defaults={"email": "demo@example.com", "is_staff": True, "is_superuser": True},
    )
    password = get_random_string(16)
    user.set_password(password)
    user.save()
    return password


def run_together(*modules):
    """Run Python modules until one of them ends or a signal arrives, and then stop them all."""
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: signals.append(number))
    with contextlib.ExitStack() as stack:
        processes = []
        for module in modules:
            command = [sys.executable, "-m", *module.split()]
            # In a session of its own it misses the terminal's Ctrl-C, so it is told only once.
            process = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(process.terminate)
            processes.append(process)
        while not signals:
            for module, process in zip(modules, processes, strict=True):
                if process.poll() is not None:
                    raise CommandError(f"`{module}` ended with status {process.returncode}.")
            time.sleep(0.1)

"""An empty folder, a clean virtual environment and a shell, all outside the checkout."""

import os
import subprocess
import sys

from tests.install.listings import commands, save
from tests.processes import Process
from tests.servers import free_port

USERNAME = PASSWORD = "newcomer"


class Newcomer:
    def __init__(self, home):
        self.home = home
        self.folder = home / "project"
        self.folder.mkdir()
        subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
        leaks = ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE", "PYTHONPATH")
        self.env = {key: value for key, value in os.environ.items() if key not in leaks} | {
            "PATH": f"{home / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONUNBUFFERED": "1",
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        }
        self.started = []

    def start(self, line):
        command = ["sh", "-c", f'cd "$0" && exec {line}', self.folder]
        log = self.home / f"process-{len(self.started)}.log"
        self.started.append(Process(command, log, self.env))
        return self.started[-1]

    def run(self, line):
        if line.endswith("createsuperuser"):  # Its questions need a terminal.
            line += f" --noinput --username {USERNAME} --email newcomer@example.com"
        process = self.start(line)
        assert process.wait(600) == 0, f"{line}\n{process.output()}"
        return process.output()

    def install(self, form, source):
        """Run the README's install command that has this form, with `source` as the path."""
        [line] = [line for line in commands("README.md") if line.startswith(form)]
        self.run(line.replace("/path/to/django-jobflow", str(source)))

    def save(self, listing):
        save(listing, self.folder)

    def serve(self, line="python manage.py runserver"):
        """Start the server on a free port, and return its process and address."""
        port = free_port()
        server = self.start(f"{line} {port}")
        server.wait_for_output("Quit the server")  # Printed once it listens.
        return server, f"http://127.0.0.1:{port}"

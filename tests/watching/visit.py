"""The test project's web server, as a process, and a browser page that visits it."""

import socket
from urllib.parse import urlencode

from tests.processes import wait_for
from tests.servers import free_port
from tests.watching.project import overrides
from tests.watching.sockets import session_of


class Site:
    def __init__(self, processes, page, wsgi=False, **settings):
        self.processes, self.page, self.wsgi = processes, page, wsgi
        self.settings = overrides(**settings)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.sockets, self.frames, self.polls, self.console = [], [], [], []
        page.on("websocket", self._on_socket)
        page.on("request", lambda r: "/runs/" in r.url and self.polls.append(r.url))
        page.on("console", lambda message: self.console.append(message.text))
        self.start()

    def _on_socket(self, opened):
        self.sockets.append(opened)
        opened.on("framereceived", lambda frame: self.frames.append(frame))

    def start(self):
        command = ["uvicorn", "tests.watching.project.asgi:application", "--port", self.port]
        if self.wsgi:
            command = ["django", "runserver", "--noreload", "--insecure", self.port]
        self.server = self.processes.python("-m", *command, settings=self.settings)

    def _is_up(self):
        assert self.server.popen.poll() is None, self.server.output()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def address(self, *runs):
        return f"{self.url}?{urlencode([('run', run.id) for run in runs])}"

    def show(self, *runs, user=None):
        if user:
            cookie = {"name": "sessionid", "value": session_of(user), "url": self.url}
            self.page.context.add_cookies([cookie])
        wait_for(self._is_up)
        self.page.goto(self.address(*runs))
        return self.page.locator("jobflow-progress")

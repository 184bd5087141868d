"""A real ASGI server on a thread of the test's process, and a client for it."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager

import uvicorn
from django.test import Client
from websockets.sync.client import connect


class Peer:
    def __init__(self, connection):
        self.connection = connection

    def send(self, **frame):
        self.connection.send(json.dumps(frame))

    def receive(self):
        return json.loads(self.connection.recv(30))

    def subscribe(self, run, **more):
        self.send(subscribe=str(getattr(run, "id", run)), **more)
        return self.receive()

    def until(self, **expected):
        while not expected.items() <= (frame := self.receive()).items():
            pass
        return frame


def session_of(user):
    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].value


@contextmanager
def serving(application):
    """Gives a function that opens sockets."""
    with socket.create_server(("127.0.0.1", 0)) as port, ExitStack() as peers:
        server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([port],))
        host = f"127.0.0.1:{port.getsockname()[1]}"

        def open_socket(user=None, session=None, origin=f"http://{host}"):
            session = session_of(user) if user else session
            headers = {"Cookie": f"sessionid={session}"} if session else {}
            options = {"origin": origin, "additional_headers": headers, "proxy": None}
            return Peer(peers.enter_context(connect(f"ws://{host}/ws/jobflow/", **options)))

        thread.start()
        try:
            yield open_socket
        finally:
            peers.close()
            server.should_exit = server.force_exit = True
            thread.join()

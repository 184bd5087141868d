from tests.servers import HOST, PostgreSQL, Server


class PgBouncer(Server):
    """In transaction mode, with so few server connections that every client gets each in turn."""

    def __init__(self, folder, database):
        super().__init__(folder)
        self.database = database

    def initialise(self):
        given = {key.lower(): self.database[key] for key in ("HOST", "PORT", "USER", "PASSWORD")}
        target = " ".join(f"{key}={value}" for key, value in given.items() if value)
        (self.data / "users.txt").write_text(f'"{given["user"]}" ""\n')
        (self.data / "pgbouncer.ini").write_text(
            f"[databases]\n* = {target}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )

    def command(self):
        return [self.program("pgbouncer"), "pgbouncer.ini"]

    def probe(self):
        return [PostgreSQL.program("pg_isready"), "-h", HOST, "-p", str(self.port)]

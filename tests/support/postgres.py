"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def find_programs():
    """The folder of PostgreSQL's programs: under RAGCHECK_POSTGRES, or where .ci/postgres put them. None if neither."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    if os.geteuid() == 0:
        cache = Path("/var/cache")
    programs = Path(os.environ.get("RAGCHECK_POSTGRES") or cache / "ragcheck-postgres", "bin").absolute()
    if (programs / "initdb").exists():
        return programs
    return None


@contextmanager
def running_server(programs):
    """The URL of a new, empty server. It is stopped and deleted afterwards."""
    # Not under pytest's folders, which only their owner may enter.
    with tempfile.TemporaryDirectory(prefix="ragcheck-postgres-") as folder:
        account = {}
        password = secrets.token_hex(16)
        Path(folder, "password").write_text(password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            import pwd

            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            shutil.chown(folder, nobody.pw_uid, nobody.pw_gid)
            shutil.chown(Path(folder, "password"), nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **account)
            log = Path(folder, "log")
            assert done.returncode == 0, done.stdout + done.stderr + (log.read_text() if log.exists() else "")

        port = _free_port()
        login = ("--username=tests", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://tests:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

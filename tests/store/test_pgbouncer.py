import os
import socket
import subprocess

import pytest

from tests.servers import free_ports, program, wait_until
from tests.shop import own_values

pytestmark = pytest.mark.slow


def test_a_store_and_a_sink_work_behind_pgbouncer_in_transaction_mode(
    shop, gleanwell, postgres_server, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", "/usr/sbin", prepend=os.pathsep)
    (port,) = free_ports(1)
    (tmp_path / "pool.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres_server.port} user=gleanwell\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    command = [program("pgbouncer", "Install the package pgbouncer."), "-q", "pool.ini"]
    with subprocess.Popen(command + ["-u", "nobody"] * (os.geteuid() == 0)) as pooler, socket.socket() as probe:
        try:
            wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, "PgBouncer", 20)
            own, sink = (postgres_server.new_database().replace(f":{postgres_server.port}", f":{port}") for _ in "12")
            monkeypatch.setenv("GLEANWELL_DATABASE", own)
            (tmp_path / "shop.json").write_text(shop.config().model_dump_json())
            gleanwell("import-config", "shop", "shop.json", "--out", sink)
            assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows
            gleanwell("backup", "all.zip")
        finally:
            pooler.kill()

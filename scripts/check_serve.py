"""Starts `gleanwell serve` from PATH, waits until it prints its address, asks Airflow for its health, and stops it."""

import re
import socket
import subprocess
import sys
import threading
import urllib.request

READY_SECONDS = 300

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]

command = ["gleanwell", "serve", "--port", str(port)]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
    deadline = threading.Timer(READY_SECONDS, server.terminate)
    deadline.start()
    said = []
    try:
        for line in server.stdout:
            said.append(line)
            if re.search(rf"http://\S+:{port}", line):
                break
        else:
            sys.exit("`gleanwell serve` never became ready:\n" + "".join(said))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"http://127.0.0.1:{port}/api/v2/monitor/health", timeout=60).close()
    finally:
        deadline.cancel()
        server.terminate()
        server.communicate()

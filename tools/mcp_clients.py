#!/usr/bin/env python3
"""Try the MCP server with the official clients and the official conformance suite.

    tools/install_hosts.sh target/hosts
    tools/mcp_clients.py target/release/ouroboros target/hosts

Each client goes through interview, Seed, run, wait and evaluation with the demo's scripted agent.
The server is killed while the run is under way. Linux only.
"""

import json
import os
import re
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from scratch import REPOSITORY, Scratch, only_loopback, scratch

# The rest call tools, prompts or resources that only the suite's own server has, or need
# logging, completion or subscriptions, which are not declared.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


class Client:
    def __init__(self, box: Scratch, command: list[str]) -> None:
        self.process = subprocess.Popen(
            [*command, str(box.program)],
            cwd=box.project,
            env=box.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, tool: str, **arguments: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        request = {"name": f"ouroboros_{tool}", "arguments": arguments}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        result = json.loads(self.process.stdout.readline())
        assert not result["isError"], result
        return result["structuredContent"]

    def kill(self) -> None:
        """Ends the server, which is this client's only child, and then the client."""
        server = subprocess.check_output(["pgrep", "-P", str(self.process.pid)])
        os.kill(int(server), signal.SIGKILL)
        self.process.kill()
        self.process.wait()


def journey(box: Scratch, command: list[str]) -> None:
    box.lay_out_demo()
    client = Client(box, command)
    session = client.call("interview", initial_context="a to-do app")["session_id"]
    client.call("interview", session_id=session, answer="Add and finish items. Bash only.")
    assert client.call("interview", session_id=session, answers=["/1", "/decide"])["seed_ready"]
    seed = client.call("generate_seed", session_id=session)
    job = client.call("start_execute_seed", seed_path=seed["seed_id"])
    assert job["status"] == "running", job
    client.kill()

    client = Client(box, command)
    while not job["is_terminal"]:
        job = client.call("job_wait", job_id=job["job_id"], cursor=job["cursor"])
    again = client.call("evaluate", session_id=job["session_id"], trigger_consensus=True)
    assert job["final_approved"] and again["stage3_approved"], again
    client.kill()
    print(f"{Path(command[-1]).name}: approved; {seed['seed_yaml'].splitlines()[0]}")


def conformance(box: Scratch, hosts: Path) -> None:
    command = [str(box.program), "mcp", "serve", "-t", "http", "-p", "0", "--auth-token", "t"]
    server = subprocess.Popen(command, cwd=box.project, env=box.env, stderr=subprocess.PIPE)
    assert server.stderr
    port = int(re.findall(rb":(\d+)/mcp", server.stderr.readline())[0])

    def pump(source: socket.socket, sink: socket.socket) -> None:
        with source, sink:
            try:
                while data := source.recv(1 << 16):
                    token = b" HTTP/1.1\r\nAuthorization: Bearer t\r\n"
                    sink.sendall(data.replace(b" HTTP/1.1\r\n", token))
            except OSError:
                return

    class AddsToken(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            upstream = socket.create_connection(("127.0.0.1", port))
            threading.Thread(target=pump, args=(upstream, self.request), daemon=True).start()
            pump(self.request, upstream)

    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), AddsToken)
    proxy.daemon_threads = True
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    suite = [str(hosts / "bin/node"), str(hosts / "node_modules/.bin/conformance"), "server"]
    url = f"http://127.0.0.1:{proxy.server_address[1]}/mcp"
    try:
        for scenario in SCENARIOS:
            command = [*suite, "--url", url, "--scenario", scenario]
            said = subprocess.check_output(command, cwd=box.project, env=box.env, text=True)
            print(scenario, re.findall(r"Passed: .*", said)[0])
    finally:
        server.kill()


def main(program: Path, hosts: Path) -> None:
    # Node looks for packages beside the script.
    typescript = shutil.copy(REPOSITORY / "tools/mcp_client.mts", hosts)
    for command in (
        [str(hosts / "sdk/bin/python"), str(REPOSITORY / "tools/mcp_client.py")],
        [str(hosts / "bin/node"), str(typescript)],
    ):
        with scratch(program) as box:
            journey(box, command)
    with scratch(program) as box:
        conformance(box, hosts)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    only_loopback()
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())

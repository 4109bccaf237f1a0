"""Measures a server on loopback under wrk."""

import http.client
import math
import re
import resource
import subprocess
import time
from contextlib import closing
from dataclasses import dataclass

from .methods import Settings, Sample, Samples
from .process import Command, Failure, Process, Unavailable, launch

MILLISECONDS = {"us": 1e-3, "ms": 1, "s": 1e3, "m": 6e4}
SPARE_DESCRIPTORS = 100


def parse_wrk(output: str, cpu_seconds: float) -> Sample:
    if errors := re.search(r"(Socket errors|Non-2xx).*", output):
        raise Failure(f"wrk reports: {errors[0]}")
    requests = re.search(r"([1-9]\d*) requests in", output)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", output)
    p99 = re.search(r"^\s+99%\s+([\d.]+)(us|ms|s|m)\b", output, re.MULTILINE)
    if not (requests and rate and p99):
        raise Failure(f"wrk completed no request:\n{output}")
    return {
        "CPU µs/request": cpu_seconds * 1e6 / int(requests[1]),
        "p99 ms": float(p99[1]) * MILLISECONDS[p99[2]],
        "requests/s": float(rate[1]),
    }


def check_reply(port: int) -> None:
    """Takes the place of a checksum, since wrk does not check the bodies that it receives."""
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as client:
            client.request("GET", "/")
            response = client.getresponse()
            reply = response.status, response.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failure(f"does not answer a request: {error}") from error
    if reply != (200, b"ok"):
        raise Failure(f"replied {reply!r}")


@dataclass(frozen=True)
class HttpLoad:
    connections: int
    seconds: int  # long enough that connecting hardly counts

    def samples(self, command: Command, settings: Settings) -> Samples:
        self._raise_descriptor_limit()
        seconds = max(1, round(self.seconds * settings.load_share))
        with launch(command) as server:
            self._drive(server, math.ceil(seconds if command.has_jit else seconds / 3))  # The warm-up.
            while True:
                yield self._drive(server, seconds)

    def _raise_descriptor_limit(self) -> None:
        _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        if limit < self.connections + SPARE_DESCRIPTORS:
            raise Unavailable(f"`ulimit -Hn` is {limit}, too low for {self.connections} connections")
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    def _drive(self, server: Process, seconds: int) -> Sample:
        port = int(server.ready_line[1])
        wrk = ["wrk", "-t1", f"-c{self.connections}", f"-d{seconds}s", "--timeout", "10s", "--latency"]
        with server.resumed():
            check_reply(port)
            before = server.cpu_seconds()
            output = subprocess.run([*wrk, f"http://127.0.0.1:{port}/"],
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout
            used = server.cpu_seconds() - before
            time.sleep(0.1 + self.connections / 10_000)  # Or closing the connections would count in the next sample.
        return parse_wrk(output, used)

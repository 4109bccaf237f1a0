"""Measures how late a program's threads wake: for its timers, and for pings over loopback."""

import math
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from .methods import Settings, Sample, Samples
from .process import Command, Failure, Process, launch

TIME = struct.Struct("q")
PER_MILLE = {"p50": 500, "p99": 990, "p99.9": 999}


def percentiles(what: str, nanoseconds: Sequence[int]) -> Sample:
    ranked = sorted(nanoseconds)
    return {f"{what} {name} µs": ranked[math.ceil(len(ranked) * share / 1000) - 1] / 1e3
            for name, share in PER_MILLE.items()}


def ping(clients: Sequence[socket.socket], rounds: int, seconds: float) -> list[int]:
    """Sends timestamps on a fixed schedule. It reads the answers only afterwards, so a late one delays no ping."""
    start, count = time.monotonic(), rounds * len(clients)
    for number in range(count):
        time.sleep(max(0, start + seconds * number / count - time.monotonic()))
        clients[number % len(clients)].sendall(TIME.pack(time.time_ns()))
    delays = []
    for client in clients:
        with client.makefile("rb") as answers:
            delays += [TIME.unpack(answers.read(TIME.size))[0] for _ in range(rounds)]
    return delays


def timer_percentiles(lateness: Sequence[int], sleeps: int) -> Sample:
    if len(lateness) != sleeps:
        raise Failure(f"reported {len(lateness)} of {sleeps} sleeps")
    return percentiles("timer", lateness)


@dataclass(frozen=True)
class TimerLateness:
    """A run gives the lateness of each of its `sleeps` as its figures. Its checksum is how many did not end early."""

    sleeps: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        with launch(command) as process:
            while True:
                with process.resumed():
                    process.ask()
                    lateness = process.answer(self.sleeps).figures
                yield timer_percentiles(lateness, self.sleeps)


@dataclass(frozen=True)
class Lateness:
    """A run lasts `seconds`, and gives the lateness of each of its `sleeps` as its figures."""

    checksum: int
    sleeps: int
    seconds: float
    connections: int = 100
    rounds: int = 100

    def samples(self, command: Command, settings: Settings) -> Samples:
        try:
            with launch(command) as server, ExitStack() as opened:
                address = ("127.0.0.1", int(server.ready_line[1]))
                clients = [opened.enter_context(socket.create_connection(address, timeout=10))
                           for _ in range(self.connections)]
                for client in clients:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._drive(server, clients)  # The warm-up.
                while True:
                    yield self._drive(server, clients)
        except (OSError, struct.error) as error:
            raise Failure(f"does not answer its pings: {error}") from error

    def _drive(self, server: Process, clients: Sequence[socket.socket]) -> Sample:
        with server.resumed():
            server.ask()
            delays = ping(clients, self.rounds, self.seconds)
            lateness = server.answer(self.checksum).figures
        return timer_percentiles(lateness, self.sleeps) | percentiles("socket", delays)

"""The service over loopback, with keys on: round trips, throughput, start-up, and a load test beside a training.

The clients write prepared bytes to plain sockets, since an HTTP library would cost more than the server does.
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import httptools
import orjson
import psutil
import uvloop

import wayin
from benchmarks.harness import duration, figure, heading, seconds, target
from tests.service.server import Server
from wayin.example import LABEL, mortgage_applicants, mortgage_document
from wayin.tables import to_csv

CLIENTS = 64
BATCH = 400
ROUTE = "/v1/models/mortgage/recommendations"
Check = Callable[[int, int, bytes], None]


class Client(asyncio.Protocol):
    """Sends requests one after another on one connection, and times each."""

    def __init__(self, requests: Iterator[tuple[int, bytes]], times: list[float], check: Check) -> None:
        self.requests, self.times, self.check = requests, times, check
        self.parser, self.parts = httptools.HttpResponseParser(self), []
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.send()

    def send(self) -> None:
        if (turn := next(self.requests, None)) is None:
            self.done.set_result(None)
            self.transport.close()
        else:
            self.number, self.sent = turn[0], time.perf_counter()
            self.transport.write(turn[1])

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        self.times.append(time.perf_counter() - self.sent)
        self.check(self.number, self.parser.get_status_code(), b"".join(self.parts))
        self.parts.clear()
        self.send()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(error or ConnectionError("the server closed a connection"))


def succeeded(_: int, status: int, body: bytes) -> None:
    if status != 200:
        raise RuntimeError(f"HTTP {status}: {body[:300]!r}")


def drive(
    server: Server, requests: list[bytes], *, clients: int = 1, span: float = 0, check: Check = succeeded
) -> list[float]:
    """Send `requests` once, or round and round for `span` seconds, and return each round trip's time."""
    times, address, end = [], urlsplit(server.url), time.monotonic() + span
    turns = enumerate(requests)
    if span:
        turns = itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(turns))

    async def one() -> None:
        loop = asyncio.get_running_loop()
        _, client = await loop.create_connection(lambda: Client(turns, times, check), address.hostname, address.port)
        await client.done

    async def everyone() -> None:
        await asyncio.gather(*(one() for _ in range(clients)))

    uvloop.run(everyone())
    return times


def wire(key: str, path: str, body: object = None) -> bytes:
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    data = orjson.dumps(body) if body else b""
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data


def speed(server: Server, key: str, denied: list[dict]) -> None:
    health, singles = [wire(key, "/healthz")], [wire(key, ROUTE, {"applicants": [each]}) for each in denied]

    def batch(engine: str) -> float:
        request = wire(key, ROUTE, {"applicants": denied[:BATCH], "engine": engine})
        return statistics.median(drive(server, [request], span=2)) / BATCH

    heading("HTTP: the mortgage model, denied applicants, keys on")
    rounds = [[drive(server, requests, span=0.4) for requests in (health, singles)] for _ in range(5)]
    probe, single = (statistics.median(itertools.chain(*side)) for side in zip(*rounds, strict=True))
    figure("/healthz round trip", duration(probe))
    figure("One applicant round trip", duration(single))
    target("One applicant / healthz, round trip", single / probe, at_most=3)

    rounds = [[len(drive(server, each, clients=CLIENTS, span=1)) for each in (health, singles)] for _ in range(5)]
    probes, answers = map(statistics.median, zip(*rounds, strict=True))
    figure(f"/healthz throughput, {CLIENTS} clients", f"{probes:,.0f} a second")
    figure(f"One-applicant throughput, {CLIENTS} clients", f"{answers:,.0f} a second")
    target("One applicant / healthz, throughput", answers / probes, at_least=0.5)

    fast, slow = batch("auto"), batch("cpsat")
    figure(f"Batch of {BATCH}, per applicant: auto, cpsat", f"{duration(fast)}, {duration(slow)}")
    target(f"cpsat / auto in a batch of {BATCH}", slow / fast, at_least=20)


def restart(server: Server, key: str, denied: list[dict]) -> None:
    heading("HTTP: a restart")
    figure("SIGTERM to exit", duration(seconds(server.stop)))
    figure("Start to /readyz", duration(seconds(server.start)))
    first, *rest = (drive(server, [wire(key, ROUTE, {"applicants": [each]})])[0] for each in denied[:50])
    figure("First request after /readyz, on a new connection", duration(first))
    figure("The next 49, likewise: median, slowest", f"{duration(statistics.median(rest))}, {duration(max(rest))}")
    paused = [time.sleep(0.05) or drive(server, [wire(key, ROUTE, {"applicants": [each]})])[0] for each in denied[:20]]
    figure("Later ones that follow 50 ms of quiet, as the first does: median", duration(statistics.median(paused)))


@contextmanager
def trainings(server: Server, key: str) -> Iterator[Counter[str]]:
    """Keep one training job running, and count how they end."""
    server.http.headers["Authorization"] = f"Bearer {key}"
    upload = server.http.post("/v1/datasets", files={"file": to_csv(mortgage_applicants(20_000))})
    request = {"dataset": upload.json()["id"], "label": LABEL, "features": mortgage_document()["features"]}
    states, begun, over = Counter[str](), threading.Event(), threading.Event()

    def keep_training() -> None:
        for seed in itertools.count():
            started = server.http.post("/v1/trainings", json=request | {"hidden": [4], "seed": seed})
            job = f"/v1/jobs/{started.raise_for_status().json()['id']}"
            while (state := server.http.get(job).json()["state"]) in ("queued", "running") and not over.wait(0.25):
                if state == "running":
                    begun.set()
            states[state] += 1
            if over.is_set():
                return

    thread = threading.Thread(target=keep_training)
    thread.start()
    try:
        if not begun.wait(120):
            raise RuntimeError(f"No training started: {dict(states)}")
        yield states
    finally:
        over.set()
        thread.join()


def load(server: Server, key: str, denied: list[dict], span: float) -> None:
    heading(f"HTTP: {CLIENTS} clients for {span:g} s, one applicant a request, beside a training")
    model, process = wayin.load(mortgage_document()), psutil.Process(server.process.pid)
    expected = [model.recommend([each]).to_json() for each in denied]
    requests = [wire(key, ROUTE, {"applicants": [each]}) for each in denied]
    faults, times, memory = Counter[str](), [], []

    def check(number: int, status: int, body: bytes) -> None:
        if status != 200:
            faults["5xx" if status >= 500 else "4xx"] += 1
        elif orjson.loads(body) != expected[number]:
            faults["wrong"] += 1

    with trainings(server, key) as states:
        for _ in range(6):
            times += drive(server, requests, clients=CLIENTS, span=span / 6, check=check)
            memory.append(process.memory_info().rss / 2**20)
    cuts = statistics.quantiles(times, n=100)
    figure("Trainings meanwhile", dict(states))
    figure("Throughput", f"{len(times) / span:,.0f} a second")
    figure("p50, p99", f"{duration(cuts[49])}, {duration(cuts[98])}")
    target("5xx answers", faults["5xx"], at_most=0)
    target("4xx answers", faults["4xx"], at_most=0)
    target(f"Answers unlike the library's, of {len(times):,}", faults["wrong"], at_most=0)
    figure("The API process's memory after each sixth, MB", ", ".join(f"{each:.0f}" for each in memory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load-seconds", type=float, default=120)
    span = parser.parse_args().load_seconds
    applicants = mortgage_applicants(4000).drop(columns=LABEL)
    denied = applicants[~wayin.load(mortgage_document()).decide(applicants).approved].to_dict("records")
    # /healthz has no rate limit, so the comparison lifts the key's.
    with tempfile.TemporaryDirectory() as folder, Server(folder, max_requests_per_second=10**6) as server:
        key = server.command("keys", "create", "benchmark", "--scope", "admin").stdout.strip()
        restart(server, key, denied)
        speed(server, key, denied)
        load(server, key, denied, span)


if __name__ == "__main__":
    main()

"""A class on `jostle serve`, over loopback. This process plays the pages, on the same cores."""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from urllib.parse import urlencode

import httpx
import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.timing import Ratio
from jostle.session.limits import CLASSROOM

GAS = {"source": "gas/maxwell", "changes": "count=2000"}
HEAVY = {"source": "nbody/star-cluster", "changes": f"count={CLASSROOM.particles}"}
PUPILS, SECONDS = 30, 20
BETWEEN_CONTROLS = 2.0  # seconds, on average, for each of a class


@contextmanager
def serving() -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--port", "0", "--open-sign-up", "--database", f"sqlite:///{folder}/class"]
        line = [sys.executable, "-m", "jostle", "serve", *options]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            try:
                address, server = process.stdout.readline().split()[5], psutil.Process(process.pid)
                while server.cpu_percent(1) > 10 or server.children():  # A first start compiles.
                    pass
                yield address, server
            finally:
                process.terminate()


def signed_up(address: str, name: str) -> dict[str, str]:
    form = {"name": name, "password": "benchmark"}
    answer = httpx.post(f"{address}api/account", json=form, trust_env=False)
    return {"cookie": f"jostle={answer.cookies['jostle']}"}


def opened(address: str, cookie: dict[str, str], what: dict[str, str]) -> connect:
    url = f"{address.replace('http', 'ws')}ws?{urlencode(what)}"
    return connect(url, additional_headers=cookie, max_size=None, proxy=None, compression=None)


class Page:
    """Asks for each frame at once, and times each control until the first frame that shows it."""

    def __init__(self, link: ClientConnection) -> None:
        self.link, self.frames, self.delays = link, 0, []
        self.sent: tuple[float, float] | None = None  # when, and the value
        self.obeyed = False

    async def watch(self) -> None:
        async for message in self.link:
            if isinstance(message, bytes):
                self.frames += 1
                if self.sent and self.obeyed:
                    self.delays.append(time.perf_counter() - self.sent[0])
                    self.sent, self.obeyed = None, False
                await self.link.send('{"type": "ready"}')
            elif self.sent and message.startswith('{"type":"status"'):
                self.obeyed = json.loads(message)["values"]["temperature"] == self.sent[1]

    async def fiddle(self, pause: float) -> None:
        while True:
            await asyncio.sleep(random.uniform(0, 2 * pause))
            if self.sent is None:
                self.sent = time.perf_counter(), random.uniform(0.9, 1.1)
                await self.link.send(
                    json.dumps({"type": "set", "name": "temperature", "value": self.sent[1]})
                )


async def lesson(
    address: str, cookies: list[dict[str, str]], heavy: dict[str, str] | None
) -> tuple[np.ndarray, list[float]]:
    """Each page's frames a second, and all of the delays."""
    async with AsyncExitStack() as stack:
        pages = [Page(await stack.enter_async_context(opened(address, c, GAS))) for c in cookies]
        others = (
            [Page(await stack.enter_async_context(opened(address, heavy, HEAVY)))] if heavy else []
        )
        tasks = [asyncio.create_task(page.watch()) for page in (*pages, *others)]
        while not all(page.frames > 2 for page in (*pages, *others)):
            await asyncio.sleep(1)
        before = np.array([page.frames for page in pages])
        pause = BETWEEN_CONTROLS if len(pages) > 1 else 0.1
        tasks += [asyncio.create_task(page.fiddle(pause)) for page in pages]
        await asyncio.sleep(SECONDS)
        for task in tasks:
            task.cancel()
        rates = (np.array([page.frames for page in pages]) - before) / SECONDS
        return rates, [delay for page in pages for delay in page.delays]


async def come_and_go(address: str, cookie: dict[str, str], count: int) -> None:
    for _ in range(count):
        async with opened(address, cookie, GAS) as link:
            while not isinstance(await link.recv(), bytes):
                pass


def rows() -> Iterator[object]:
    random.seed(0)
    with serving() as (address, server):
        teacher, *pupils = (signed_up(address, f"pupil {k}") for k in range(PUPILS + 1))
        lessons = {
            "1 gas": (pupils[:1], None),
            f"{PUPILS} gases": (pupils, None),
            f"{PUPILS} gases and {CLASSROOM.particles:,} bodies": (pupils, teacher),
        }
        rates, slow = [], []
        for label, present in lessons.items():
            each, delays = asyncio.run(lesson(address, *present))
            rates.append(each)
            slow.append(np.percentile(delays, 95))
            yield f"{label}: frames a second {' '.join(f'{rate:.0f}' for rate in each)}"
            middle, high = 1e3 * np.percentile(delays, [50, 95])
            yield f"  {len(delays)} controls: median {middle:.1f} ms, 95% {high:.1f} ms"
        yield Ratio("95th percentile of the delay, 30 over 1", slow[1] / slow[0], at_most=4)
        yield Ratio(
            "least share of its frame rate that a gas keeps", min(rates[2] / rates[1]), at_least=0.5
        )

    with serving() as (address, server):
        cookie, sizes = signed_up(address, "visitor"), []
        for _ in range(6):
            asyncio.run(come_and_go(address, cookie, 200))
            time.sleep(1)
            sizes.append(server.memory_info().rss / 1e6)
        yield f"MB after each 200 sessions: {' '.join(f'{size:.0f}' for size in sizes)}"
        yield Ratio("memory after 1,000 more sessions", sizes[-1] / sizes[0], at_most=1.05)

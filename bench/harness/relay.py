"""A TCP relay that makes a server slow."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator

from harness.process import HOST

CHUNK_BYTES = 1 << 18


class Relay:
    """Holds back all that the server sends for `delay_seconds`, which may change at any time."""

    def __init__(self, server_port: int) -> None:
        self.address = ""
        self.delay_seconds = 0.0
        self._server_port = server_port

    async def serve(self, started: threading.Event, stop: threading.Event) -> None:
        async with await asyncio.start_server(self._connect, HOST, 0) as listener:
            self.address = f"{HOST}:{listener.sockets[0].getsockname()[1]}"
            started.set()
            await asyncio.to_thread(stop.wait)

    async def _connect(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        with contextlib.closing(caller), contextlib.suppress(OSError, asyncio.CancelledError):
            answers, server = await asyncio.open_connection(HOST, self._server_port)
            held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

            async def hold() -> None:
                while chunk := await answers.read(CHUNK_BYTES):
                    held.put_nowait((time.monotonic() + self.delay_seconds, chunk))

            async def release() -> None:
                while True:
                    due, chunk = await held.get()
                    await asyncio.sleep(due - time.monotonic())
                    caller.write(chunk)

            tasks = [asyncio.create_task(hold()), asyncio.create_task(release())]
            try:
                while chunk := await requests.read(CHUNK_BYTES):
                    server.write(chunk)
            finally:
                for task in tasks:
                    task.cancel()
                server.close()


@contextlib.contextmanager
def relay_to(server_port: int) -> Iterator[Relay]:
    relay = Relay(server_port)
    started, stop = threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[relay.serve(started, stop)])
    thread.start()
    try:
        started.wait()
        yield relay
    finally:
        stop.set()
        thread.join()

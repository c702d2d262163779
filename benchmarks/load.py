"""Puts a tagger's server under load, on Linux.

    python -m benchmarks.load EXPORT FILE.conllu [SECONDS]

One client asks, and then 32. One request in 20 is malformed, and every answer is checked. At the
end the server gets SIGTERM, while the clients still ask.
"""

import asyncio
import collections
import itertools
import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import tfkit
from benchmarks.raw_text import treebank

CLIENTS, LEAST_GAIN, MOST_GROWTH = 32, 2, 1.05
MALFORMED = [b"{", b"\xff", b'{"text": 7}', b'{"file": "/etc/hosts"}', b"[[]]", b'{"words": [""]}']
Case = tuple[bytes, Any]  # A body, and what is due for it, or None if it is malformed.


def essence(result: dict[str, Any]) -> Any:
    """Confidences are left out, since a batch's shape changes their last digit."""
    return result["text"], result["tags"], result["offsets"]


async def client(port: int, cases: list[Case], until: float, counts: dict[str, int]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for body, due in itertools.cycle(random.sample(cases, len(cases))):
        if time.monotonic() > until:
            break
        head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
        except (ConnectionError, asyncio.IncompleteReadError):
            counts["closed between requests"] += 1
            break
        answer = json.loads(await reader.readexactly(int(re.findall(r"length: (\d+)", head)[0])))
        status = head.split()[1]
        is_right = status == "200" and essence(answer) == due if due else status in ("400", "422")
        counts["right" if is_right else f"wrong, with the status {status}"] += 1
    writer.close()


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


async def measure(
    server: subprocess.Popen[str], port: int, cases: list[Case], seconds: float
) -> bool:
    counts: dict[str, int] = collections.Counter()
    await client(port, cases, time.monotonic() + seconds / 20, counts)
    alone, began, memory = counts["right"] / (seconds / 20), time.monotonic(), []
    counts["right"] = 0
    clients = asyncio.gather(
        *(client(port, cases, began + 2 * seconds, counts) for _ in range(CLIENTS))
    )
    for _ in range(5):
        await asyncio.sleep(seconds / 5)
        memory.append(round(megabytes(server.pid)))
    together, is_whole = counts["right"] / (time.monotonic() - began), len(counts) == 1
    server.terminate()
    await clients
    print(f"Requests a second: {alone:.0f} from one client, {together:.0f} from {CLIENTS}.")
    print(f"MB after each fifth of the time: {memory}. Answers: {dict(counts)}.")
    is_right = is_whole and not any(name.startswith("wrong") for name in counts)
    return is_right and together >= LEAST_GAIN * alone and memory[-1] <= MOST_GROWTH * memory[0]


def main(export: str, conllu: str, seconds: str = "300") -> None:
    results = tfkit.load(export).predict([sentence.text for sentence in treebank(Path(conllu))])
    cases: list[Case] = [(json.dumps(x.text).encode(), essence(x.to_dict())) for x in results]
    cases += [(body, None) for body in random.choices(MALFORMED, k=len(cases) // 19)]
    command = [sys.executable, "-m", "tfkit", "serve", export, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
            is_met = asyncio.run(measure(server, port, cases, float(seconds)))
        finally:
            server.terminate()
    if not is_met:
        sys.exit("An answer was wrong, memory grew, or the clients together gained too little.")


if __name__ == "__main__":
    main(*sys.argv[1:])

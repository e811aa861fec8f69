"""What background jobs cost: the relay of a pipe, and requests to a job's server."""

import statistics
import time
from collections.abc import Callable

from workbench import Argv, NotMeasured, Table, Workbench, argument_parser, machine, workbench

RUN_COUNT = 7
OUTPUT_SIZE = 512 << 20
REQUEST_COUNT = 500
SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    with server.accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
"""


def measure_seconds(bench: Workbench, confined: Argv, unconfined: Argv) -> list[float]:
    """The median of each, from interleaved runs."""
    samples: list[list[float]] = [[], []]
    for _ in range(RUN_COUNT):
        for argv, seconds in zip((confined, unconfined), samples, strict=True):
            start = time.perf_counter()
            bench.output(argv)
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in samples]


def measure_relay(bench: Workbench) -> list[float]:
    bench.write(bench.project / "produce.sh", f"exec head -c {OUTPUT_SIZE} /dev/zero\n")
    confined = ["sh", "-c", "gatedsh --mode auto -- 'sh produce.sh' | wc -c | grep -x \"$0\"", str(OUTPUT_SIZE)]
    return measure_seconds(bench, confined, ["sh", "-c", "sh produce.sh | wc -c"])


def measure_requests(bench: Workbench) -> list[float]:
    bench.write(bench.project / "server.py", SERVER)
    gate = [bench.gatedsh, "--mode", "auto", "--"]
    try:
        bench.output([*gate, "python3 server.py > port & timeout 30 sh -c 'until test -s port; do sleep 0.1; done'"])
        url = f"http://127.0.0.1:{int((bench.project / 'port').read_text())}/[1-{REQUEST_COUNT}]"
        return measure_seconds(bench, [*gate, f"curl -sS '{url}'"], ["curl", "-sS", url])
    finally:
        bench.output([bench.gatedsh, "stop", "--all"])


ROWS: dict[str, Callable[[Workbench], list[float]]] = {
    f"jobs: {OUTPUT_SIZE >> 20} MiB through a relayed pipe": measure_relay,
    f"jobs: {REQUEST_COUNT} connections to an earlier job": measure_requests,
}


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    rows = {name: measure for name, measure in ROWS.items() if options.only in name}
    if not rows:
        return
    print(f"{machine()}; medians of {RUN_COUNT} interleaved runs\n")
    table = Table({"Workload": 42, "gatedsh ms": 10, "Unconfined ms": 13, "Ratio": 5})
    with workbench(options.build) as bench:
        for name, measure in rows.items():
            try:
                confined, unconfined = measure(bench)
                table.add(name, f"{confined * 1e3:.0f}", f"{unconfined * 1e3:.0f}", f"{confined / unconfined:.2f}")
            except NotMeasured as error:
                table.add(name, str(error))


if __name__ == "__main__":
    main()

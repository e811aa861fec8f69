"""The cost of [network], against mock servers in a network namespace that has only loopback."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from workbench import Argv, NotMeasured, Table, Workbench, argument_parser, machine, workbench

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from mock_network import PROXY_URL, MockNetwork

DOWNLOAD_MIB = 512
DOWNLOAD_ROUNDS = 9
CONNECTION_COUNT = 500
START_ROUNDS = 30
START_RUNS = 20
RULES = "[network]\nallow = allowed.example.com\n"
# No thread sends its request before all are connected.
CONNECTIONS_SCRIPT = f"""#!/usr/bin/python3
import concurrent.futures, socket, threading
barrier = threading.Barrier({CONNECTION_COUNT})
def fetch(_):
    with socket.create_connection(("allowed.example.com", 80), timeout=60) as connection:
        barrier.wait(60)
        connection.sendall(b"GET /hello HTTP/1.0\\r\\n\\r\\n")
        return connection.makefile().read().endswith("hello\\n")
print(sum(concurrent.futures.ThreadPoolExecutor({CONNECTION_COUNT}).map(fetch, range({CONNECTION_COUNT}))))
"""

Row = tuple[str, str]


def get_launcher(bench: Workbench, network: MockNetwork, uses_proxy: bool) -> Argv:
    variables = [f"http_proxy={PROXY_URL}"] if uses_proxy else []
    return [*network.launcher, "env", "--chdir", bench.project, *variables]


def get_gated_argv(bench: Workbench, command: str, rules: str = RULES) -> Argv:
    config = bench.write("with-rules.ini" if rules else "without-rules.ini", rules)
    return [bench.gatedsh, "--mode", "auto", "--config", config, "--", command]


def measure_download(bench: Workbench, network: MockNetwork, uses_proxy: bool) -> Row:
    command = f"curl -fsS -o /dev/null -w '%{{speed_download}}' http://allowed.example.com/zeros/{DOWNLOAD_MIB}"
    launcher = get_launcher(bench, network, uses_proxy)
    variants = [get_gated_argv(bench, command), ["bash", "-c", command]]
    rounds = [[float(bench.output([*launcher, *argv])) for argv in variants] for _ in range(DOWNLOAD_ROUNDS)]
    confined, unconfined = (statistics.median(rates) / 2**20 for rates in zip(*rounds, strict=True))
    ratio = f"{confined / unconfined:.2f} of unconfined ({confined:.0f} and {unconfined:.0f} MiB/s)"
    return ratio, "none" if uses_proxy else "0.9 or more"


def measure_connections(bench: Workbench, network: MockNetwork, uses_proxy: bool) -> Row:
    bench.write(bench.project / "connections", CONNECTIONS_SCRIPT).chmod(0o755)
    count = bench.output([*get_launcher(bench, network, uses_proxy), *get_gated_argv(bench, "./connections")])
    return f"{count.strip()} answered", str(CONNECTION_COUNT)


def measure_start(bench: Workbench) -> Row:
    bench.write(bench.project / "noop", "#!/bin/sh\n").chmod(0o755)
    variants = [get_gated_argv(bench, "./noop", rules) for rules in (RULES, "")]
    rounds = [[min(bench.stopwatch(argv, START_RUNS)).seconds for argv in variants] for _ in range(START_ROUNDS)]
    with_rules, without_rules = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    return f"{with_rules / without_rules:.2f} of no rules ({with_rules:.2f} and {without_rules:.2f} ms)", "1.0"


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    network = MockNetwork()
    try:
        with workbench(arguments.build) as bench:
            rows: dict[str, Callable[[], Row]] = {
                "network: download": partial(measure_download, bench, network, False),
                "network: download by proxy": partial(measure_download, bench, network, True),
                "network: connections": partial(measure_connections, bench, network, False),
                "network: connections by proxy": partial(measure_connections, bench, network, True),
                "network: start without using it": partial(measure_start, bench),
            }
            names = [name for name in rows if arguments.only in name]
            if not names:
                return
            print(f"\n{machine()}\n")
            table = Table({"Measure": 31, "Result": 44, "Bound": 11})
            for name in names:
                try:
                    table.add(name, *rows[name]())
                except NotMeasured as error:
                    table.add(name, f"not measured: {error}")
    finally:
        network.close()


if __name__ == "__main__":
    main()

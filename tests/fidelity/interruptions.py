"""Count the file operations that fail while their process gets a signal every millisecond.

A signal whose handler lacks SA_RESTART fails an intercepted call that the monitor has not received yet.
"""

from typing import NamedTuple

from workbench import NotMeasured, Table, Workbench, argument_parser, machine, workbench

CALL_COUNT = 6000
# Both signals are ignored by default, so the timer may start before the handler is installed.
TIMER = """
import signal, subprocess, sys, time
processes = [subprocess.Popen([*sys.argv[3:], f"ID={index}"]) for index in range(int(sys.argv[2]))]
deadline = time.monotonic()
while None in [process.poll() for process in processes]:
    deadline = max(deadline + 0.001, time.monotonic())
    time.sleep(max(0, deadline - time.monotonic()))
    for process in processes:
        process.send_signal(signal.Signals[sys.argv[1]])
"""
DASH = f"""
count=0 failures=0
while [ $((count += 2)) -le {CALL_COUNT} ]; do
    true >>"$1" || failures=$((failures + 1))
    true <README.md || failures=$((failures + 1))
done
echo $failures
"""
PERL = f"""
$SIG{{CHLD}} = sub {{}};
my ($name, $failures) = (@ARGV, 0);
sub retry {{ until ($_[0]->()) {{ $!{{EINTR}} or die $!; $failures++ }} }}
for (1 .. {CALL_COUNT} / 6) {{
    retry sub {{ mkdir "$name.d" }};
    retry sub {{ open my $file, ">", "$name.d/a" }};
    retry sub {{ rename "$name.d/a", "$name.d/b" }};
    retry sub {{ open my $file, "<", "$name.d/b" }};
    retry sub {{ unlink "$name.d/b" }};
    retry sub {{ rmdir "$name.d" }};
}}
print "$failures\\n";
"""
# make stops at its first failure, and then prints no count.
MAKE = f"""
$(foreach i,$(shell seq {CALL_COUNT // 2}),$(file >>$(ID))$(if $(file <README.md),))
all: ; @echo 0
"""


class Workload(NamedTuple):
    name: str
    signal: str
    program: str
    source: str


WORKLOADS = [
    Workload("dash, SIGCHLD", "SIGCHLD", "dash", DASH),
    Workload("dash, trapped signal", "SIGWINCH", "dash", "trap : WINCH" + DASH),
    Workload("perl, %SIG handler", "SIGCHLD", "perl", PERL),
    Workload("make, SIGCHLD", "SIGCHLD", "make -f", MAKE),
]


def measure_failure_rate(bench: Workbench, command: list[str], process_count: int) -> str:
    counts = bench.output(command).split()
    if len(counts) != process_count:
        raise NotMeasured(f"{process_count - len(counts)} of {process_count} processes failed")
    return f"{sum(map(int, counts)) / (CALL_COUNT * process_count):.3%}"


def measure_workload(bench: Workbench, workload: Workload, process_count: int) -> list[str]:
    script = bench.project / "run"
    gatedsh = [str(bench.gatedsh), "--mode", "auto"]
    # Reads are monitored until a program has succeeded once.
    bench.write(script, "#!/bin/sh\n").chmod(0o755)
    bench.output([*gatedsh, "--", "./run"])
    bench.write(bench.project / "workload", workload.source)
    bench.write(
        script, f"#!/bin/sh\nexec python3 timer.py {workload.signal} {process_count} {workload.program} workload\n"
    )
    commands = [["./run"], [*gatedsh, "--", "./run"], [*gatedsh, "--trace", "--", "./run"]]
    return [measure_failure_rate(bench, command, process_count) for command in commands]


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    print(f"Failures among {CALL_COUNT:,} calls of each process. {machine()}\n")
    table = Table({"Program": 20, "Processes": 9, "Unconfined": 10, "Reads unmonitored": 17, "Reads monitored": 15})
    with workbench(arguments.build) as bench:
        bench.write(bench.project / "timer.py", TIMER)
        for workload in WORKLOADS:
            for process_count in (1, 4) if arguments.only in workload.name else ():
                table.add(workload.name, str(process_count), *measure_workload(bench, workload, process_count))


if __name__ == "__main__":
    main()

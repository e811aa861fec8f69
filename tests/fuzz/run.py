"""Usage: run.py BUILD SECONDS TARGET...

Runs each fuzzer in a scratch home and project. Its corpus, its log and any input that fails stay in
BUILD/TARGET/; to see a failure again, pass that file to BUILD/fuzz_TARGET.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import seeds  # noqa: E402

INPUT_SECONDS_MAX = 10
INPUT_BYTES_MAX = 4096
RULES = "[rules]\nallow = npm test\nallow_exact = make clean\nask = git push\ndeny = curl * x\n"


def make_project(home: Path) -> Path:
    project = home / "project"
    files = {".config/gatedsh/gatedsh.ini": RULES, "project/src/a.c": "", "project/.env": ""}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (project / "link").symlink_to("src")
    subprocess.run(["git", "init", "-q"], cwd=project, env={"PATH": "/usr/bin"}, check=True)
    return project


def fuzz(build: Path, seconds: str, target: str) -> bool:
    results = build / target
    corpus, words, log = results / "corpus", results / "dictionary", results / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds.seeds(target):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words.write_text(seeds.dictionary(target))
    command = [
        str(build / f"fuzz_{target}"), str(corpus), f"-dict={words}", f"-artifact_prefix={results}/",
        f"-max_total_time={seconds}", f"-timeout={INPUT_SECONDS_MAX}", f"-max_len={INPUT_BYTES_MAX}",
        # Otherwise the few inputs that use up the judge's whole budget take nearly all the time.
        "-entropic_scale_per_exec_time=1",
    ]  # fmt: skip
    with tempfile.TemporaryDirectory(prefix="gatedsh-fuzz-") as home, log.open("wb") as output:
        environment = {"HOME": home, "PATH": "/usr/bin:/bin", "API_TOKEN": "placeholder"}
        done = subprocess.run(command, cwd=make_project(Path(home)), env=environment, stderr=output)
    text = log.read_text(errors="replace")
    if done.returncode:
        print(f"fuzz {target}: FAILED; see {log}", *re.findall(r"^[^#\n].*", text, re.M)[-60:], sep="\n", flush=True)
    else:
        print(f"fuzz {target}:", *re.findall(r"Done \d+ runs.*", text), flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    passed = [fuzz(Path(sys.argv[1]).resolve(), sys.argv[2], target) for target in sys.argv[3:]]
    sys.exit(0 if all(passed) else 1)

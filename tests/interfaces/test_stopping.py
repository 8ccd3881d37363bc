"""Ctrl-C and a full disk, in a process of their own."""

import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from dedupsql import progress

# A worker that compiles for ever, and never reports. A process that waits for it runs into the timeout.
STUCK = """
import os, signal, duckdb, dedupsql, numba
from dedupsql import pipeline, progress
from dedupsql.interfaces.cli import main
def stuck(item):
    if item:
        os.kill(os.getpid(), signal.SIGINT)
    while True:
        numba.njit(lambda: 0)()
pipeline.run = lambda rows, options: progress.in_parallel("working", stuck, [True, False])
signal.signal(signal.SIGINT, signal.default_int_handler)
"""
QUERY = "FROM dedup('examples/customers.csv')"


@pytest.mark.parametrize(
    ("call", "ending"),
    [
        ("main(['run', 'examples/customers.csv', '-o', 'out.csv'])", "Aborted!"),
        (f"main(['sql', {QUERY!r}, '-o', 'out.csv'])", "Aborted!"),
        ("dedupsql.dedup('examples/customers.csv')", "KeyboardInterrupt"),
        (f"dedupsql.register(con := duckdb.connect()); con.sql({QUERY!r}).fetchall()", "nterrupt"),
    ],
    ids=["shell", "shell sql", "python", "sql"],
)
def test_ctrl_c_does_not_wait_for_the_compiler(folder, call, ending):
    Path("out.csv").write_text("earlier")
    settings = {"capture_output": True, "text": True, "timeout": 60, "env": os.environ | {"TMPDIR": str(folder)}}
    run = subprocess.run([sys.executable, "-c", STUCK + call], **settings)
    assert run.returncode in (1, -signal.SIGINT) and ending in run.stderr
    assert sorted(path.name for path in folder.iterdir()) == ["examples", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"


def test_a_failure_reaches_the_caller_and_drops_the_items_after_it(monkeypatch):
    monkeypatch.setattr(progress, "cores", lambda: 1)
    started, may_go_on, workers = [], threading.Event(), set()

    def work(item):
        started.append(item)
        workers.add(threading.current_thread())
        return may_go_on.wait() if item else 1 / item

    with pytest.raises(ZeroDivisionError):
        progress.interruptibly(lambda: progress.in_parallel("working", work, range(5)))
    may_go_on.set()
    workers.pop().join()
    assert started in ([0], [0, 1])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output(folder):
    command = [sys.executable, "-m", "dedupsql", "run", "examples/customers.csv"]
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 2
    assert run.stderr.startswith("Error: standard output: cannot be written") and run.stderr.count("\n") == 1


def test_the_command_sql_shows_progress_on_a_terminal(folder):
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-m", "dedupsql", "sql", QUERY], b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # how a terminal says that it has ended
            while chunk := file.read(4096):
                shown += chunk
    assert b"grouping" in shown

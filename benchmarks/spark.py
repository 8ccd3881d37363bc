"""A ledger on a local Spark cluster of two executors: its groups against one machine's, shuffle bytes and memory.

python benchmarks/spark.py --data DIR customers_1m customers_1m+
python benchmarks/spark.py --data DIR customers_1m+ --kill      again, killing one of its executors halfway
"""

import argparse
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from pyspark.sql import SparkSession
from run import HERE, SETS, folder_of, kind_of

import dedupsql

SETTINGS = {
    "spark.master": "local-cluster[2,1,3072]",
    "spark.executor.memory": "3g",
    "spark.driver.memory": "2g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "8",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.eventLog.logBlockUpdates.enabled": "true",
}


def own_processes(word: str) -> list[psutil.Process]:
    """Those that this benchmark started, and no others."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * any(word in part for part in process.cmdline())
    return found


def watch_memory(peaks: Counter[str], done: threading.Event) -> None:
    while not done.wait(0.2):
        for role, processes in (("task", own_processes("pyspark.daemon")), ("driver", [psutil.Process()])):
            for process in processes:
                with suppress(psutil.Error):
                    peaks[role] = max(peaks[role], process.memory_info().rss)


def from_event_log(folder: Path) -> Counter[str]:
    found, blocks = Counter(), {}
    for event in map(json.loads, next(folder.glob("app-*")).read_text().splitlines()):
        found["lost"] += event["Event"] == "SparkListenerExecutorRemoved"
        if metrics := event.get("Task Metrics"):
            found["shuffled"] += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            found["jvm"] = max(found["jvm"], metrics["Peak Execution Memory"])
        if (block := event.get("Block Updated Info")) and block["Block ID"].startswith("rdd"):
            blocks[block["Block ID"]] = max(blocks.get(block["Block ID"], 0), block["Disk Size"])
    return found + Counter(kept=sum(blocks.values()))


def on_spark(name: str, records: Path, options: dict, kill_after: float | None) -> tuple[float, object]:
    """Prints what it took, and returns the seconds and the groups."""
    peaks, done = Counter(), threading.Event()
    with tempfile.TemporaryDirectory() as scratch:
        settings = SETTINGS | {"spark.eventLog.dir": scratch}
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            threading.Thread(target=watch_memory, args=(peaks, done), daemon=True).start()
            if kill_after:
                threading.Timer(kill_after, lambda: own_processes("CoarseGrainedExecutorBackend")[0].kill()).start()
            start = time.perf_counter()
            result = dedupsql.dedup(spark.read.parquet(str(records)), **options)
            groups = result.rows.select("id", "group_id").toArrow()
            seconds = time.perf_counter() - start
            done.set()
        figures = from_event_log(Path(scratch)) + peaks
    sizes = ", ".join(f"{key} {figures[key] / 1e6:,.0f} MB" for key in ("shuffled", "kept", "task", "jvm", "driver"))
    print(f"{name}: {seconds:.0f} s, {sizes}, executors lost {figures['lost']}, cut links {result.cut_links}")
    return seconds, groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="LEDGER", help="as in run.py")
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/benchmarks", help="keeps generated ledgers")
    parser.add_argument("--seed", type=int, default=1, help="of the generated ledgers")
    parser.add_argument("--kill", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    for name in args.sets:
        folder, options = folder_of(name, args), {"id": "id"} | SETS[kind_of(name)]
        seconds, groups = on_spark(name, folder / "records.parquet", options, None)
        runs = {"Spark": groups}
        if args.kill:
            runs["Spark, one killed"] = on_spark(name, folder / "records.parquet", options, seconds / 2)[1]
        alone = dedupsql.dedup(folder / "records.parquet", **options).rows.select("id, group_id").to_arrow_table()
        for label, found in runs.items():
            against_truth, against_alone = (dedupsql.evaluate(found, truth) for truth in (folder / "truth.csv", alone))
            verdict = "the same" if found["group_id"].equals(alone["group_id"]) else f"F1 {against_alone.f1:.6f}"
            print(f"  {label}: F1 {against_truth.f1:.4f}; against one machine's groups: {verdict}", flush=True)


if __name__ == "__main__":
    main()

"""The part of the stub ncu that writes reports and imports them. Its metrics come from an H100.

The profiled program says what it launches by adding lines to the file that SIM_COUNTERS names. Each
line has a kernel's symbol, and may have a duration in nanoseconds and then a grid. The launch gets
the metrics of the captured kernel whose name is part of the symbol.

SIM_GPU's "ncu" may also hold these keys. "pages" gives a kernel's "source" and "samples" pages, in
place of the captured ones. "log" gives more lines for ncu's log. "real" gives the path of a real
"ncu" and of a "report" that it made, which is then served in place of the captured metrics."""

import argparse
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CAPTURES = Path(__file__).parent.parent / "fixtures" / "ncu"
DURATION = "gpu__time_duration.sum"
MAGIC = "NVR\0"


def captures():
    """Returns each captured kernel's metrics and their units, under the kernel's bare name."""
    found = {}
    for path in sorted(CAPTURES.glob("h100-*.csv")):
        header, units, *rows = csv.reader(path.read_text().splitlines())
        for row in rows:
            stem = re.search(r"(\w+)(?:<[^u]|\(|$)", row[1])[1]
            found.setdefault(stem, dict(zip(header, zip(row, units))))
    return found


def collect(options, settings):
    report, log = (Path(name.replace("%%", "%")) for name in (options.export, options.log_file))
    # Like the real ncu, this lets an interrupt end the program, and still writes its report.
    signal.signal(signal.SIGINT, lambda *_: None)
    with tempfile.NamedTemporaryFile("r") as seen:
        environment = {**os.environ, "SIM_COUNTERS": seen.name}
        status = abs(subprocess.run(options.command, env=environment, check=False).returncode)
        launches = [line.split() for line in seen]
    if options.kernel_name:
        assert options.kernel_name_base == "mangled" and options.kernel_name.startswith("regex:")
        launches = [each for each in launches if re.search(options.kernel_name[6:], each[0])]
    if options.filter_mode == "per-launch-config":
        shapes = [(each[0], each[2:]) for each in launches]
        launches = [each for i, each in enumerate(launches) if shapes.index(shapes[i]) == i]
    else:
        launches = launches[options.launch_skip :][: options.launch_count]
    known = captures()["healthy_memory"]
    lines = settings.get("log", []) + [
        f"==ERROR== Failed to find metric regex:^{name}\\.(sum|min|max|avg|pct|ratio|max_rate)$"
        for name in (options.metrics or DURATION).split(",")
        if "." not in name and name not in known
    ]
    if settings.get("denied"):
        lines.append("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission")
    if launches and not lines and "real" in settings:
        shutil.copy(settings["real"]["report"], report)
    elif launches and not lines:
        sources = sorted(os.listdir(options.source_folders)) if options.source_folders else []
        content = {"full": bool(options.set), "launches": launches, "sources": sources}
        report.write_text(MAGIC + json.dumps(content))
    elif not lines:
        lines.append("==WARNING== No kernels were profiled.")
    if status:
        lines.append(f"==ERROR== The application returned an error code ({status}).")
    log.write_text("\n".join(["==PROF== Connected to process 1", *lines, ""]))
    return status or int("ERROR" in "".join(lines))


def show(options, settings):
    report = json.loads(Path(options.imported).read_text()[len(MAGIC) :])
    table = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
    known = captures()
    launches = report["launches"][options.launch_skip :][: options.launch_count]
    for index, (symbol, *ns) in enumerate(launches):
        name = max((name for name in known if name in symbol), key=len, default="healthy_memory")
        page = "samples" if options.print_metric_instances else options.page
        if page != "raw":
            path = CAPTURES / "pages" / f"{name}.{page}.csv"
            captured = {page: path.read_text()} if path.exists() else {}
            print(settings.get("pages", {}).get(name, captured).get(page, ""))
            continue
        cells = {**known[name], "ID": (index, "")}
        if options.print_kernel_base == "mangled":
            cells["Kernel Name"] = (symbol, "")
        if ns:
            cells[DURATION] = (ns[0], "ns")
        if ns[1:]:
            cells.update({"Grid Size": (f"({ns[1]}, 1, 1)", ""), "Block Size": ("(256, 1, 1)", "")})
        brief = ["ID", "Kernel Name", "Grid Size", "Block Size", DURATION]
        columns = list(cells) if report["full"] else brief
        if not index:
            table.writerows([columns, [cells[column][1] for column in columns]])
        table.writerow([cells[column][0] for column in columns])
    return 0


def main():
    importing = sys.argv[1] == "--import"
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--clock-control", choices=["none"], required=not importing)
    parser.add_argument("--import", dest="imported")
    parser.add_argument("--launch-skip", type=int, default=0)
    parser.add_argument("--launch-count", type=int)
    for name in ("csv", "nvtx", "disable-profiler-start-stop"):
        parser.add_argument(f"--{name}", action="store_true")
    for name in [
        "export",
        "log-file",
        "target-processes",
        "cache-control",
        "metrics",
        "set",
        "import-source",
        "source-folders",
        "kill",
        "filter-mode",
        "nvtx-include",
        "kernel-name",
        "kernel-name-base",
        "profile-from-start",
        "page",
        "print-units",
        "print-source",
        "print-kernel-base",
        "print-metric-instances",
    ]:
        parser.add_argument(f"--{name}")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    settings = json.loads(os.environ["SIM_GPU"]).get("ncu", {})
    if importing and "real" in settings:
        os.execv(settings["real"]["ncu"], sys.argv)
    return (show if importing else collect)(options, settings)

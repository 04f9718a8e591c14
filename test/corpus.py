"""Reads the corpus of rewritten kernels in test/corpus, and makes the command that checks each.

A folder holds one problem: reference.cu, its rewrites, and cases.json. That has the reference's
"launch", and for each rewrite its "verdict", the "reasons" that may be given for a wrong one, what
is "new" in its launch, what it adds to the whole "launch", and any further "options"."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "corpus"
LAUNCH_KEYS = ("kernel", "grid", "block", "shared", "cluster", "cooperative", "args")


@dataclass
class Rewrite:
    name: str
    file: Path
    reference: Path
    kind: str
    is_right: bool
    reasons: list
    launch: dict
    options: list
    old_launch: dict

    def arguments(self, launch_file):
        """Writes the launch file, and returns the arguments for `sonde check`."""
        launch_file.write_text(json.dumps(self.launch))
        return [self.file, "--against", self.reference, "--launch", launch_file, *self.options]

    def as_submission(self, named):
        """The arguments of a model's call of submit_kernel. `named` is the reference's launch as
        `sonde optimize` records it, with a name for every buffer."""
        source, buffers = self.file.read_text(), self.launch.get("buffers", {})
        steps = self.launch.get("steps") or [self.launch]
        kernel = re.search(r"__global__[^{;]*?void\s+(?:__\w+\([^)]*\)\s*)*(\w+)", source)[1]
        keys = ("kernel", "grid", "block", "shared", "cluster", "args")
        steps = [{"kernel": kernel} | {k: step[k] for k in keys if k in step} for step in steps]
        if not buffers:
            steps[0]["args"] = named["args"]
        own = buffers.keys() - self.old_launch.get("buffers", {}).keys()
        shapes = {name: re.match(r"scratch:(\w*)\[(.*?)\]", buffers[name]) for name in sorted(own)}
        scratch = [
            {"name": name, "type": shape[1] or "f32", "size": shape[2].replace(",", " * ")}
            for name, shape in shapes.items()
        ]
        return {"hypothesis": self.kind, "source": source, "steps": steps, "scratch": scratch}


def launch_of(base, entry):
    old, changes = {**base, **entry.get("launch", {})}, entry.get("new", {})
    if "steps" in changes:
        replaced = [key for key in (*LAUNCH_KEYS, "steps") if key in old]
    elif changes.keys() & LAUNCH_KEYS:
        replaced = [key for key in ("steps",) if key in old]
    else:
        replaced = []
    launch = {key: value for key, value in old.items() if key not in replaced} | changes
    return launch | {"old": {key: old.get(key) for key in (*replaced, *changes)}}


def rewrites():
    for path in sorted(FOLDER.glob("*/cases.json")):
        problem = json.loads(path.read_text())
        for entry in problem["rewrites"]:
            file = path.with_name(entry["file"])
            yield Rewrite(
                name=f"{path.parent.name}/{file.stem} ({entry['verdict']})",
                file=file,
                reference=path.with_name("reference.cu"),
                kind=entry["kind"],
                is_right=entry["verdict"] == "right",
                reasons=entry.get("reasons", [None]),
                launch=launch_of(problem["launch"], entry),
                options=entry.get("options", []),
                old_launch=problem["launch"] | entry.get("launch", {}),
            )

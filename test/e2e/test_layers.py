""".tools/check-layers.sh, which `make lint` runs, on small source trees made for the purpose."""

import subprocess

from harness import ROOT, SondeCase


class Layers(SondeCase):
    def setUp(self):
        super().setUp()
        self.write("agent/planner/a.c", '#include "agent/planner/a.h"\n#include "llm/b.h"\n')
        self.write("llm/b.h", '#include <curl/curl.h>\n#include "runtime/base/c.h"\n')
        self.write("runtime/base/c.h", "#include <stdio.h>\n")

    def complaints(self):
        command = ["bash", ROOT / ".tools" / "check-layers.sh", self.folder]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(process.returncode, 1 if process.stderr else 0, process.stderr)
        return process.stderr.splitlines()

    def assert_include_refused(self, file, header):
        path = self.write(file, f'/* A file. */\n#include "{header}"\n')
        (complaint,) = self.complaints()
        self.assert_mentions(complaint, f"{file}:2", header)
        path.write_text("")
        self.assertEqual(self.complaints(), [])

    def test_includes_within_a_folder_and_downward_pass(self):
        self.assertEqual(self.complaints(), [])

    def test_an_upward_include_fails(self):
        self.assert_include_refused("agent/ledger/x.c", "agent/planner/a.h")
        self.assert_include_refused("runtime/base/x.h", "llm/b.h")
        self.assert_include_refused("agent/ledger/x.c", "../planner/a.h")

    def test_a_sideways_include_fails(self):
        self.assert_include_refused("agent/profile/x.c", "agent/compare/y.h")
        self.assert_include_refused("agent/compare/x.c", "agent/profile/y.h")

    def test_an_outside_library_stays_in_its_folder(self):
        self.assert_include_refused("agent/planner/x.c", "cuda.h")
        self.assert_include_refused("agent/planner/x.c", "curl/curl.h")

    def test_a_folder_may_hold_twenty_modules_and_no_more(self):
        for index in range(20):
            for suffix in ("c", "h"):
                self.write(f"agent/loop/module{index}.{suffix}", "")
        self.assertEqual(self.complaints(), [])
        self.write("agent/loop/one_more.h", "")
        (complaint,) = self.complaints()
        self.assert_mentions(complaint, "agent/loop", 21)

    def test_a_new_folder_must_be_given_its_place(self):
        self.write("agent/novel/x.c", "")
        (complaint,) = self.complaints()
        self.assert_mentions(complaint, "agent/novel")

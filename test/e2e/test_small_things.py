"""What sonde does about a broken ncu, a closed pipe, and the files that an earlier run has left."""

import os
import subprocess

from harness import SONDE
from programs import ProfileCase

WRAPPER = "#!/bin/sh\necho 'ERROR : nsight-compute directory is not found'; exit 1\n"


class BrokenNcu(ProfileCase):
    def ncu_line(self, **more):
        said = " ".join(self.sonde("doctor", real_nvrtc=True, **more).stdout.split())
        return said[said.index(" ncu ") : said.index(" cupti ")]

    def test_doctor_tries_it(self):
        self.assertRegex(self.ncu_line(gpu={"ncu": {}}), "ncu ok it read")
        self.assertRegex(self.ncu_line(gpu={"ncu": {"denied": True}}), "ncu broken .*SYS_ADMIN")
        self.assertRegex(self.ncu_line(env={"SONDE_NCU": "/no/ncu"}), "ncu missing .*/no/ncu")

    def test_a_script_with_nothing_behind_it_is_blamed_and_the_program_is_not(self):
        wrapper = self.write("wrapper", WRAPPER)
        wrapper.chmod(0o755)
        env = {"SONDE_NCU": str(wrapper)}
        for gpu in ({}, {"devices": 0}):
            self.assertRegex(self.ncu_line(gpu=gpu, env=env), "ncu broken .*is not found")
        profile = self.refused("does not start.*is not found", "--", "true", status=3, env=env)
        self.assertEqual(profile["problem"], "no_ncu")


class Leftovers(ProfileCase):
    RUN = ("run", "--target", "sm_count", "--run-dir", "run")

    def test_a_reader_that_stops_early_is_no_error(self):
        reader, writer = os.pipe()
        os.close(reader)
        listing = subprocess.run(
            [SONDE, "list"], stdout=writer, stderr=subprocess.PIPE, check=False
        )
        os.close(writer)
        self.assertEqual((listing.returncode, listing.stderr), (0, b""))

    def test_a_run_that_never_began_can_be_started_again(self):
        self.write("run/transcript.jsonl", "")
        self.assertIn("start it again", self.sonde("resume", "run").stderr)
        self.write("run/settings.json", "{}")
        self.assertEqual(self.sonde(*self.RUN).returncode, 0)
        self.assertIn("never overwritten", self.sonde(*self.RUN).stderr)

    def test_results_keep_their_permissions(self):
        results = self.write("results.json", "{}")
        results.chmod(0o600)
        self.sonde(*self.RUN)
        self.assertIn("sm_count", results.read_text())
        self.assertEqual(results.stat().st_mode & 0o777, 0o600)

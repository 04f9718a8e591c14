"""The packages, the man page and completion, and help on the command line."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import unittest

from harness import BUILD, ROOT, SONDE, mentions, unwrapped
from simulated import SimulatedCase


class Packages(SimulatedCase):
    def shell(self, *command, status=0, **more):
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("MAKE")
        }
        process = subprocess.run(
            list(map(str, command)),
            capture_output=True,
            text=True,
            check=False,
            **{"env": environment, **more},
        )
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        return process.stdout + process.stderr

    def make(self, *arguments, **more):
        return self.shell(
            "make", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}", *arguments, **more
        )

    def assert_works(self, prefix):
        sonde, examples = prefix / "bin/sonde", prefix / "share/doc/sonde/examples"
        self.shell(
            sonde, "run", examples / "specs/example.json", cwd=self.folder, env=self.environment()
        )
        shown = self.shell(sonde, "replay", examples / "h100", cwd=self.folder)
        self.assertRegex(shown, r"(?s)sm_count +132 .*curve_loads")

    def test_install_and_uninstall(self):
        where = (f"DESTDIR={self.folder}/a stage", "PREFIX=/opt/x")
        prefix = self.folder / "a stage/opt/x"
        self.make("install", *where)
        self.assert_works(prefix)
        manual = (prefix / "share/man/man1/sonde.1").read_text()
        for part in (
            ".SS sonde profile",
            ".B \\-\\-against OLD.cu\n",
            "\nsonde run \\-\\-all \\-\\-device all\n",
        ):
            self.assertIn(part, manual)
        refusal = self.sonde("run", "--target", "sm_count", "--provider", "x", "--model", "m")
        providers = re.search(r"(\w+, ){4,}file", unwrapped(refusal.stderr))[0].replace(",", "")
        for words, expected in (
            ("sonde --v", "--version"),
            ("sonde run --target = sm_c", "sm_count"),
            ("sonde run --provider ''", providers),
            ("sonde run --provider =", providers),
            ("sonde re", "resume replay"),
            ("sonde diff --fa", "--fail-if-slower"),
            ("sonde run --target sm_c", "sm_count"),
            ("sonde profile -- app --j", ""),
        ):
            script = (
                f'source "$1"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); '
                '_sonde "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
            )
            completion = prefix / "share/bash-completion/completions/sonde"
            self.assertEqual(
                self.shell("bash", "-c", script, "-", completion, SONDE).strip(), expected
            )
        self.make("uninstall", *where)
        self.assertEqual([path for path in prefix.rglob("*") if not path.is_dir()], [])

    def test_a_node_that_can_neither_build_nor_install(self):
        for name in ("apt-get", "sudo"):
            self.write(f"bin/{name}", "#!/bin/sh\nexit 100\n").chmod(0o755)
        node = self.environment()
        node["PATH"] = f"{self.folder}/bin:{node['PATH']}"
        results = self.folder / "results.json"
        arguments = f"ARGS=-o {results} --run-dir {self.folder}/run"
        said = self.make("run", "CC=false", arguments, env=node)
        self.assert_mentions(said, "make setup", SONDE.relative_to(ROOT))
        self.assertEqual(json.loads(results.read_text())["sm_count"], 46)
        self.make("install", "CC=false", f"PREFIX={self.folder}/local", env=node)
        self.assert_works(self.folder / "local")
        said = self.make("run", "CC=false", f"BUILD={self.folder}/none", env=node, status=2)
        self.assertRegex(said, "(?s) gcc .*libjansson-dev.*build/sonde")

    @unittest.skipUnless(shutil.which("dpkg-deb"), "this is not Debian")
    def test_the_debian_package(self):
        package = re.search(r"in '(.*\.deb)'", self.make("deb"))[1]
        self.shell("dpkg-deb", "-x", ROOT / package, self.folder / "root")
        self.assert_works(self.folder / "root/usr")
        self.assertIn("libjansson4", self.shell("dpkg-deb", "-f", ROOT / package, "Depends"))

    @unittest.skipUnless(
        (ROOT / ".git").exists() and shutil.which("git"), "there is no list of files to hold it to"
    )
    def test_the_source_package_lacks_nothing(self):
        with tarfile.open(ROOT / re.search(r"-czf (\S+)", self.make("dist"))[1]) as package:
            names = {name.partition("/")[2] for name in package.getnames()}
        tracked = {
            name
            for name in self.shell("git", "-C", ROOT, "ls-files").splitlines()
            if (ROOT / name).exists()
        }
        self.assertEqual(tracked - names, set())


class Help(SimulatedCase):
    def commands(self):
        return re.findall(r"^  (\w+) +[A-Z]", self.sonde("--help").stdout, re.MULTILINE)

    def test_every_command_has_examples_and_a_version(self):
        commands = self.commands()
        self.assertGreater(len(commands), 10)
        for command in commands:
            text = self.sonde(command, "--help").stdout
            self.assertEqual(text, self.sonde("help", command).stdout)
            self.assertRegex(text, rf":\n  sonde .*\b{command}\b")
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            self.assertEqual(
                self.sonde(command, "--version").stdout, self.sonde("--version").stdout
            )

    def test_commands_and_options_are_listed_under_headings(self):
        for words in (["--help"], *([command, "--help"] for command in self.commands())):
            with self.subTest(words):
                paragraphs = [each.splitlines() for each in self.sonde(*words).stdout.split("\n\n")]
                lists = [lines for lines in paragraphs if lines[-1].startswith("  ")]
                self.assertGreaterEqual(len(lists), 2, "options or commands, then examples")
                self.assert_all_differ(heading for heading, *_ in lists)
                for heading, *lines in lists:
                    self.assertRegex(heading, r"^[A-Z].*:$")
                    entries = [line for line in lines if re.match(r"  \S", line)]
                    self.assertTrue(1 <= len(entries) <= 15, f"{len(entries)} under {heading}")

    def test_typos_get_a_suggestion(self):
        for words, meant in (
            (["rnu"], "run"),
            (["diag"], "diagnose"),
            (["help", "porfile"], "profile"),
            (["run", "--tolerence=3"], "--tolerance"),
        ):
            process = self.sonde(*words)
            self.assertEqual(process.returncode, 2)
            self.assert_mentions(process.stderr, words[-1].partition("=")[0], meant)
            self.assertFalse(mentions(process.stderr, "doctor"), "it lists every command")
        # With nothing near enough to suggest, the whole list of commands follows the error.
        error, _, rest = self.sonde("frobnicate").stderr.partition("\n")
        self.assertEqual([name for name in self.commands() if mentions(error, name)], [])
        self.assertEqual(rest.strip(), self.sonde("--help").stdout.strip())

"""sonde mcp, line by line. test/clients has the official clients, which call every tool."""

import json
import os
import signal
from pathlib import Path

from mcp_cases import CHECK, ENDLESS, LAUNCH, OLD, PROBES, TARGET, McpCase

from mcp_client import META, STATELESS, McpClient
from mock_model import write_chain
from programs import SLOW

SM_COUNT = {"targets": ["sm_count"]}
PING = {"jsonrpc": "2.0", "method": "ping"}


def children(process):
    return [
        int(each) for each in Path(f"/proc/{process}/task/{process}/children").read_text().split()
    ]


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def first_progress(client, request):
    return client.next(lambda each: each.get("params", {}).get("progressToken") == request)


class McpProtocol(McpCase):
    def test_each_revision_gets_only_what_it_knows(self):
        for revision in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS):
            client = McpClient(self, revision=revision)
            listing = client.ask("tools/list")["result"]
            result = client.call("list_quantities")
            self.assertEqual("annotations" in listing["tools"][0], revision >= "2025-03-26")
            self.assertEqual("outputSchema" in listing["tools"][0], revision >= "2025-06-18")
            self.assertEqual("structuredContent" in result, revision >= "2025-06-18")
            self.assertEqual("ttlMs" in listing and "resultType" in result, revision == STATELESS)
            self.assertEqual(json.loads(result["content"][1]["text"])["exit_status"], 0)
        self.assertEqual(McpClient(self, revision="1999").opening["protocolVersion"], "2025-11-25")

    def test_a_request_without_a_known_revision_is_refused(self):
        client = McpClient(self, revision=None)
        self.assertEqual(client.ask("tools/list")["error"]["code"], -32602)
        later = {**META, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}
        error = client.ask("server/discover", _meta=later)["error"]
        self.assertEqual((error["code"], error["data"]["supported"]), (-32022, [STATELESS]))

    def test_a_bad_line_is_an_error_for_that_line_alone(self):
        client = McpClient(self)
        lines = [
            (b'{"id": 1', -32700),
            (b"\xff\xfe", -32700),
            (b"[" * 100000, -32700),
            (b'"' + b"x" * (17 << 20) + b'"', -32700),
            ({**PING, "id": 7, "params": {"a": "\0"}}, -32700),
            (b"[]", -32600),
            (b"7", -32600),
            ({"id": 7, "method": "ping"}, -32600),
            ({**PING, "id": 7, "method": "tools/destroy"}, -32601),
            ({**PING, "id": 7, "method": "tools/call", "params": {"name": "rm"}}, -32602),
            ({**PING, "id": 7, "method": "tools/call", "params": 3}, -32602),
        ]
        for line, code in lines:
            client.write(line)
            reply = client.next()
            self.assertEqual(reply["error"]["code"], code)
            self.assertEqual(reply["id"], 7 if isinstance(line, dict) else None)
        for unanswered in (b" \r", PING, {**PING, "method": "notifications/cancelled"}):
            client.write(unanswered)
        client.write([{**PING, "id": "a"}, PING, {**PING, "id": 0}])
        self.assertEqual([each["id"] for each in client.next()], ["a", 0])

    def test_a_bad_argument_is_named_to_the_model(self):
        client = McpClient(self)
        calls = [
            ("measure", {}, "targets"),
            ("measure", {"targets": "sm_count"}, "targets"),
            ("measure", {**SM_COUNT, "model": "x"}, "model"),
            ("check", {**CHECK, "launch": {"gird": 1}}, "gird"),
            ("check", {**CHECK, "file": "--help"}, "--help"),
            ("diagnose", {"report": "launch.json"}, "launch.json"),
            ("wait", {"job": 99}, 99),
            ("run_probe", {"begun_by": 1, "calls": PROBES}, "begin_probe"),
        ]
        for tool, arguments, named in calls:
            self.assert_mentions(client.refusal(tool, **arguments), named)
        self.assertEqual(client.finish("measure", **SM_COUNT)["exit_status"], 0)

    def test_tools_that_run_programs_are_marked(self):
        tools = McpClient(self).ask("tools/list")["result"]["tools"]
        marked = {each["name"] for each in tools if each["annotations"]["openWorldHint"]}
        self.assertEqual(marked, {"profile_program", "check", "tune"})

    def test_a_result_links_to_its_report_and_no_other_file_is_served(self):
        client = McpClient(self)
        result = client.call("measure", **SM_COUNT)
        (served,) = client.ask("resources/read", uri=result["content"][2]["uri"])["result"][
            "contents"
        ]
        self.assertEqual(served["text"], Path(result["structuredContent"]["report"]).read_text())
        other = (self.folder / OLD).as_uri()
        self.assertEqual(client.ask("resources/read", uri=other)["error"]["code"], -32002)


class McpFolders(McpCase):
    def test_paths_are_confined(self):
        for name in ("fast.cu", OLD, "launch.json"):
            self.write(f"work/{name}", (self.folder / name).read_text())
        secret = self.write("work2/secret.h", "#error hunter2\n")
        self.write("work/includes.cu", '#include "../work2/secret.h"\n__global__ void k() {}\n')
        self.write("work/angled.cu", f"#include <{secret}>\n")
        (self.folder / "work/link.cu").symlink_to(secret)
        from_file = {**LAUNCH, "args": [str(self.write("work2/a.npy", "")), "out:[N]", "N"]}
        changes = [
            {"file": "../fast.cu"},
            {"file": str(secret)},
            {"file": "link.cu"},
            {"file": "includes.cu"},
            {"file": "angled.cu"},
            {"against": f"../{OLD}"},
            {"launch": "../launch.json"},
            {"launch": {**LAUNCH, "include": ["../work2"]}},
            {"launch": {**LAUNCH, "options": [f"--pre-include={secret}"]}},
            {"launch": from_file},
        ]
        client = McpClient(self, "work")
        for change in changes:
            with self.subTest(change):
                refusal = client.refusal("check", **{**CHECK, **change})
                self.assertIn("mcp'", refusal)
                self.assertNotIn("hunter2", refusal)
        self.assertEqual(client.finish("check", **CHECK)["exit_status"], 0)
        both = McpClient(self, "work", "work2")
        self.assertIn("hunter2", json.dumps(both.call("check", **{**CHECK, "file": "includes.cu"})))

    def test_a_folder_that_is_missing_is_refused_at_the_start(self):
        process = self.sonde("mcp", "nowhere")
        self.assertEqual((process.returncode, process.stdout), (2, ""))
        self.assert_mentions(process.stderr, "nowhere")


class McpJobs(McpCase):
    def test_a_wrong_kernel_is_a_result_and_not_an_error(self):
        job = McpClient(self).finish("check", **{**CHECK, "file": "wrong.cu"})
        self.assertEqual((job["status"], job["exit_status"]), ("finished", 1))

    def test_a_list_that_is_cut_says_so(self):
        client = McpClient(self)
        job = client.finish("diagnose", report="a.csv")
        self.assertEqual((len(job["result"]["launches"]), job["cut_from"]["launches"]), (8, 33))
        self.assert_mentions(client.text, 33, "whole_result")

    def test_a_program_keeps_its_environment(self):
        self.program(SLOW, then='echo "$HF_TOKEN" >token')
        McpClient(self, env={"HF_TOKEN": "abc"}).finish("profile_program", command=["./app"])
        self.assertEqual((self.folder / "token").read_text(), "abc\n")

    def test_the_gpu_serves_one_job_at_a_time(self):
        client = McpClient(self, "--wait", 0.2)
        tuning = client.handle("tune", **ENDLESS)
        measuring = client.handle("measure", **SM_COUNT)
        self.assertEqual(client.finish("list_quantities")["exit_status"], 0)
        states = [client.handle("wait", job=each["job"])["status"] for each in (tuning, measuring)]
        self.assertEqual(states, ["running", "queued"])
        self.assertEqual(client.finish("cancel", job=tuning["job"])["status"], "cancelled")
        result = client.finish("wait", job=measuring["job"])["result"]
        self.assertEqual(result["targets"]["sm_count"]["value"], 46)

    def test_a_cancelled_request_stops_its_work_and_gets_no_reply(self):
        client = McpClient(self, "--wait", 1000)
        request = client.start("tune", **ENDLESS)
        self.assertTrue(first_progress(client, request)["params"]["message"])
        (command,) = children(client.process.pid)
        client.write(
            {**PING, "method": "notifications/cancelled", "params": {"requestId": request}}
        )
        self.assertEqual(client.finish("measure", **SM_COUNT)["exit_status"], 0)
        self.assertFalse(is_alive(command))
        self.assertEqual([each for each in client.unread if "id" in each], [])

    def test_a_dead_command_or_worker_fails_that_call_alone(self):
        client = McpClient(self, "--wait", 1000)
        request = client.start("tune", **ENDLESS)
        first_progress(client, request)
        os.kill(children(client.process.pid)[0], signal.SIGKILL)
        self.assertIs(client.reply_to(request)["result"]["isError"], True)
        self.assertEqual(client.finish("measure", **SM_COUNT)["exit_status"], 0)
        client = McpClient(self, "--worker", "false")
        self.assert_mentions(client.refusal("measure", **SM_COUNT), "worker")
        self.assertEqual(client.finish("list_quantities")["exit_status"], 0)

    def test_the_end_of_the_input_ends_every_process(self):
        client = McpClient(self, "--wait", 1000)
        first_progress(client, client.start("tune", **ENDLESS))
        (command,) = children(client.process.pid)
        processes = [command, *children(command)]
        client.close()
        self.assert_soon(lambda: not any(map(is_alive, processes)))

    def test_an_agents_probe_is_held_to_its_machine_code_and_can_be_repaired(self):
        client = McpClient(self)
        begun = client.finish("begin_probe", target=TARGET)["job"]
        self.assert_mentions(client.text, "write_probe", TARGET)
        for stray, named in (
            ({"name": "write_prob", "arguments": {}}, "write_prob"),
            ({}, "calls"),
        ):
            self.assert_mentions(client.refusal("run_probe", begun_by=begun, calls=[stray]), named)
        folded = write_chain(TARGET, "folded", "x += one")
        job = client.finish("run_probe", begun_by=begun, calls=[PROBES[0], folded])
        self.assertEqual(job["exit_status"], 4)
        self.assert_mentions(client.text, "folded", "refused", "IMAD")
        job = client.finish("run_probe", begun_by=begun, calls=PROBES[1:])
        self.assertEqual(job["exit_status"], 0, client.text)
        self.assertEqual(job["result"]["targets"][TARGET]["status"], "verified")
        self.assertAlmostEqual(job["result"]["targets"][TARGET]["value"], 5, delta=0.05)

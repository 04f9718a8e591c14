"""The same conversations in each protocol, streamed and not, and what is particular to each server.
The mock checks every request's history, reasoning included, as strictly as the real servers do."""

import json
import os
import pty
import subprocess
import time

from test_providers import ALL, ARGUMENTS, FIRST, KEY, REST, WireCase, first_call, refusal

from harness import SONDE, STRIDE
from mock_model import (
    MockModel,
    Raw,
    as_response,
    as_stream,
    call,
    completion,
    function_call,
    output_message,
    response,
    run_probe,
    tool_call,
)
from mock_streams import EVENTS, framed

AT_ONCE = {"retry-after-ms": "0"}
MOST_RETRIES = 100
FORMS = [("--protocol", name, *more) for name in EVENTS for more in ((), ("--no-stream",))]
STREAMED = FORMS[::2]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}


def as_bytes(step, request):
    """The reply that the mock would send, with each string in one piece."""
    body = as_response(step, request, 1)
    if not request.body.get("stream"):
        return json.dumps(body).encode()
    return as_stream(body, request.protocol, piece=lambda text: [text]).body.encode()


def changed(step, change, **more):
    return lambda request: Raw(change(as_bytes(step, request)), headers=AT_ONCE, **more)


class Conversations(WireCase):
    def test_calls_text_a_mistake_and_its_repair(self):
        mistake = {**FIRST, "arguments": {**FIRST["arguments"], "probe": "sm_idz"}}
        in_text = json.dumps(REST[0])
        for options in FORMS:
            with self.subTest(options):
                script = (
                    "Ich überlege… \x00",
                    [mistake],
                    [FIRST, call("read_claims")],
                    in_text,
                    REST[1:],
                )
                sent = self.succeed(*script, options=options)
                self.assertEqual({body.get("stream") for body in sent}, {len(options) == 2 or None})
                self.assertEqual({each.protocol for each in self.server.requests}, {options[1]})
                self.assert_mentions(self.server.requests[2].last_words, "sm_idz")
                self.assertEqual(self.run_.events("reply")[0]["text"], "Ich überlege… \ufffd")
                model = self.run_.evidence["model"]
                self.assertEqual((model["input_tokens"], model["output_tokens"]), (500, 50))

    def test_a_reply_that_is_cut_at_any_byte_runs_none_of_its_calls(self):
        bait = [call("give_up", target="sm_count", reason="é")]
        for options in FORMS:
            self.succeed(ALL, options=options)
            whole = as_bytes(bait, self.server.requests[0])
            cuts = [Raw(whole[:length], headers=AT_ONCE) for length in range(0, len(whole), STRIDE)]
            while cuts:
                script = []
                for step in ALL:
                    script += [*cuts[:MOST_RETRIES], [step]]
                    del cuts[:MOST_RETRIES]
                self.succeed(*script, options=(*options, "--model-retries", MOST_RETRIES))
                self.assertEqual(len(self.run_.events("result")), len(ALL), options)

    def test_a_long_run_keeps_the_start_of_its_requests(self):
        wordy = [
            [run_probe("sm_count", "sm_ids", hypothesis="Perhaps. " * 100, repeats=5 + turn)]
            for turn in range(24)
        ]
        for options in STREAMED:
            self.succeed(ALL, options=options)
            fixed = len(json.dumps(self.server.requests[0].body)) // 3
            limit = ("--context-tokens", fixed + 6000)
            self.succeed(*wordy, REST, options=(*options, *limit))
            histories = [each.history for each in self.server.requests]
            cuts = sum(a != b[: len(a)] for a, b in zip(histories, histories[1:]))
            self.assertTrue(1 <= cuts <= 5, (options, cuts))
            if options[1] == "messages":
                self.assertIn("thinking", json.dumps(histories[-1] + histories[-2]))

    def test_an_overflow_drops_turns_with_their_thinking(self):
        overflow = refusal("The input token count (9) exceeds the maximum number of tokens allowed")
        for options in STREAMED:
            self.succeed([FIRST], [FIRST], overflow, [REST[0]], REST[1:], options=options)
            self.assertLess(*(len(self.server.requests[i].history) for i in (3, 2)))

    def test_a_key_that_is_split_over_events_is_blotted_out(self):
        for options in STREAMED:
            self.succeed(f"Your key is {KEY}.", ALL, options=options, env={"API_KEY": KEY})
            self.assertEqual(self.run_.events("reply")[0]["text"], "Your key is [key].")
            self.assertNotIn("0123456789", (self.run_.directory / "transcript.jsonl").read_text())


class Streams(WireCase):
    def test_any_framing_and_plain_json_are_read(self):
        for options in STREAMED:
            self.succeed(
                changed([FIRST], lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")),
                changed(
                    [FIRST], lambda text: text.replace(b"\n", b"\r").replace(b"data: ", b"data:")
                ),
                changed(REST[:1], lambda text: text.replace(b"data: {", b"id: 7\ndata: {\ndata: ")),
                lambda request: Raw(as_response(REST[1:], request, 4)),
                options=options,
            )

    def test_a_damaged_event_or_an_error_event_is_retried_and_counted(self):
        errors = {
            "chat": {"error": {"message": "Overloaded", "code": 503}},
            "messages": {
                "type": "error",
                "error": {"type": "overloaded_error", "message": "Overloaded"},
            },
            "responses": {"type": "error", "code": "server_error", "message": "Overloaded"},
        }
        for options in STREAMED:
            failure = framed([errors[options[1]]]).encode()
            failing = changed(
                ALL, lambda text, end=failure: text[: text.rindex(b"\n\n", 0, -99) + 2] + end
            )
            damaged = changed(ALL, lambda text: text.replace(b"data: {", b"data: {{", 1))
            self.succeed(failing, damaged, ALL, options=options)
            self.assert_mentions(self.run_.stderr, "Overloaded")
            self.assertGreater(self.run_.evidence["model"]["output_tokens"], 100)

    def test_silence_is_retried_but_a_reply_that_outlasts_its_time_is_not(self):
        stalled = changed(ALL, lambda text: text[:-20], stall_s=4)
        self.succeed(stalled, ALL, options=("--model-idle-timeout", 0.3))
        self.assert_mentions(self.run_.stderr, "--model-idle-timeout")
        self.succeed(changed(ALL, bytes, trickle_s=1.5), options=("--model-idle-timeout", 1))
        self.give_up(["--model-timeout"], stalled, options=("--model-timeout", 1))

    def test_a_connection_that_stays_open_after_the_last_event_is_left(self):
        self.succeed(changed([FIRST], bytes, stall_s=20), REST)
        self.assertLess(self.server.requests[1].time - self.server.requests[0].time, 10)

    def test_a_server_that_refuses_to_stream_is_asked_for_less(self):
        sent = self.succeed(
            refusal("Unknown field stream_options"), refusal("No", param="stream"), ALL
        )
        self.assertEqual(
            [[k for k in body if "stream" in k] for body in sent],
            [["stream_options", "stream"], ["stream"], []],
        )

    def test_calls_that_share_an_index_are_told_apart_and_reasoning_is_rebuilt(self):
        calls = [tool_call(f"c{i}", "run_probe", ARGUMENTS) for i in range(2)]
        calls[0]["extra_content"] = {"google": {"thought_signature": "abc"}}
        body = completion(reasoning_content="Let me think about it.", tool_calls=calls)
        text = as_stream(body, "chat").body.replace('"index": 1', '"index": 0')
        self.assertEqual(
            self.succeed(Raw(text), REST)[1]["messages"][2], body["choices"][0]["message"]
        )

    def test_a_terminal_shows_the_tokens_so_far(self):
        server = MockModel(self, changed(ALL, lambda text: text[:-20], stall_s=2.5), ALL)
        reader, writer = pty.openpty()
        words = [SONDE, "run", "--target", "sm_count", *server.options()]
        subprocess.run(
            words, cwd=self.folder, env=self.environment(), stdout=writer, stderr=writer, check=True
        )
        os.close(writer)
        with open(reader, "rb", buffering=0) as screen:
            self.assertRegex(screen.read(4096), rb"[1-9]\d+ tokens in \d s.\r\x1b\[K")


class Responses(WireCase):
    ONLY_THERE = refusal(
        "Function tools with reasoning_effort are not supported. Use /v1/responses.",
        param="reasoning_effort",
    )
    OPTIONS = ("--protocol", "responses")

    def protocols(self):
        return [request.protocol for request in self.server.requests]

    def test_items_go_back_unchanged(self):
        items = [
            REASONING,
            output_message("So."),
            {"type": "novel"},
            function_call("c", "run_probe", ARGUMENTS),
        ]
        sent = self.succeed(Raw(response(*items)), REST, options=self.OPTIONS)
        self.assertEqual(sent[1]["input"][1:5], items)

    def test_it_is_switched_to_when_asked_for_and_kept_by_resume(self):
        self.talk(self.ONLY_THERE, [FIRST], REST, options=("--max-steps", 1))
        self.assertEqual(self.sonde("resume", self.run_.directory, "--max-steps", 5).returncode, 0)
        self.assertEqual(self.protocols(), ["chat", "responses", "responses"])
        self.assertNotIn("reasoning_effort", self.server.requests[1].body)

    def test_chat_is_kept_if_anything_has_chosen_it(self):
        for options in (("--protocol", "chat"), ("--extra-body", '{"seed": 1}')):
            self.assertEqual(
                self.succeed(self.ONLY_THERE, ALL, options=options)[1]["reasoning_effort"], "none"
            )
        self.talk([FIRST], self.ONLY_THERE, REST, options=("--max-steps", 1))
        self.assertEqual(self.sonde("resume", self.run_.directory, "--max-steps", 5).returncode, 0)
        self.assertEqual(self.protocols(), ["chat"] * 3)

    def test_the_status_is_read(self):
        def failed(code):
            return Raw(
                response(status="failed", error={"code": code, "message": "Oh"}), headers=AT_ONCE
            )

        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        unfinished = response(
            function_call("c", "run_probe", ARGUMENTS, "incomplete"), REASONING, **cut
        )
        self.succeed(
            failed("server_error"), as_stream(unfinished, "responses"), ALL, options=self.OPTIONS
        )
        self.assertEqual(self.run_.events("reply")[0]["ending"], "cut_off")
        self.assertTrue(self.run_.events("result")[0]["failed"])
        self.give_up(["Oh"], failed("invalid_prompt"), options=self.OPTIONS)

    def test_an_error_never_removes_the_conversation_or_lets_it_be_stored(self):
        self.give_up([400], refusal("Bad input, instructions and store."), options=self.OPTIONS)


class Servers(WireCase):
    def test_a_small_context_lowers_the_limit_on_the_reply(self):
        def vllm(step):
            def answer(request):
                if len(json.dumps(request.body)) / 4 + request.body["max_tokens"] <= 16384:
                    return step
                return refusal(
                    "This model's maximum context length is 16384 tokens. However, you requested "
                    "16000 output tokens and your prompt contains at least 385 input tokens.",
                    param="input_tokens",
                )

            return answer

        sent = self.succeed(vllm([FIRST]), vllm([FIRST]), vllm(REST))
        self.assertGreaterEqual(sent[2]["max_tokens"], 4096)

    def test_a_small_context_that_counts_more_tokens_than_were_estimated(self):
        def answer(request):
            if len(json.dumps(request.body)) / 2.2 + request.body["max_tokens"] <= 16384:
                return ALL
            return refusal("This model's maximum context length is 16384 tokens.")

        self.succeed(answer, answer, answer)

    def test_a_slow_reply_that_is_not_streamed_is_asked_for_once(self):
        options = ("--no-stream", "--model-timeout", 0.3)
        self.give_up(["--model-timeout"], lambda _: time.sleep(1) or ALL, options=options)

    def test_content_in_parts_is_joined_and_a_key_in_it_is_blotted_out(self):
        parts = [[{"type": "text", "text": each}] for each in (KEY[:5], KEY[5:])]
        pieces = ["", [{"type": "thinking", "thinking": []}], *parts, json.dumps(FIRST)]
        chunks = (json.dumps({"choices": [{"delta": {"content": each}}]}) for each in pieces)
        stream = Raw("".join(f"data: {each}\n\n" for each in (*chunks, "[DONE]")))
        escaped = json.dumps({"target": KEY}).replace(KEY, f"\\u{ord(KEY[0]):04x}{KEY[1:]}")
        self.succeed(stream, first_call(arguments=escaped), REST, env={"API_KEY": KEY})
        self.assertNotIn(KEY, json.dumps(self.run_.events()))

    def test_a_wait_in_the_body_is_kept(self):
        self.succeed(Raw([refusal("Quota", details=[{}, {"retryDelay": "1.4s"}]).body], 429), ALL)
        self.assertGreater(self.server.requests[1].time - self.server.requests[0].time, 1.4)

    def test_thinking_that_only_the_total_shows_is_counted(self):
        usage = {"prompt_tokens": 300, "completion_tokens": 30, "total_tokens": 27330}
        self.succeed(first_call(usage=usage), REST)
        reply = self.run_.events("reply")[0]
        self.assertEqual((reply["output_tokens"], reply["ending"]), (27030, "complete"))

    def test_a_failure_inside_a_reply_is_retried_and_quoted(self):
        upstream, busy = completion("error"), completion("insufficient_system_resource", content="")
        upstream["choices"][0]["error"] = {"code": 502, "message": "Provider disconnected"}
        streamed = as_stream(busy, "chat").body
        self.succeed(*(Raw(each, headers=AT_ONCE) for each in (upstream, busy, streamed)), ALL)
        self.assert_mentions(
            self.run_.stderr, "Provider disconnected", "insufficient_system_resource"
        )
        self.assertEqual(len(self.run_.events("reply")), 1)

    def test_a_refused_value_gets_the_least_change(self):
        offer = "does not support 'minimal'. Supported values are: 'none', 'low', and 'high'."
        extra = ("--extra-body", '{"reasoning_effort": "minimal"}')
        sent = self.succeed(refusal(offer, param="reasoning_effort"), ALL, options=extra)
        self.assertEqual(sent[1]["reasoning_effort"], "low")
        sent = self.succeed(refusal("Not this one.", param="reasoning_effort"), ALL, options=extra)
        self.assertNotIn("reasoning_effort", sent[1])
        extra = ("--protocol", "responses", "--extra-body", '{"reasoning": {"effort": "minimal"}}')
        sent = self.succeed(refusal(offer, param="reasoning.effort"), ALL, options=extra)
        self.assertEqual(sent[1]["reasoning"], {"effort": "low"})
        too_many = refusal("max_tokens: 100000 > 64000, which is the maximum for claude-4-70000")
        sent = self.succeed(
            too_many, ALL, provider="anthropic", options=("--output-tokens", 100000)
        )
        self.assertEqual(sent[1]["max_tokens"], 64000)

    def test_no_tools_and_a_spent_budget_are_recognised(self):
        no_tools = refusal("No endpoints found that support tool use.", 404)
        self.assertNotIn("tools", self.succeed(no_tools, "\n".join(map(json.dumps, ALL)))[1])
        spent = refusal("Spent", 429, details={"error_code": "enforced_spend_limit_reached"})
        self.give_up([429, "Spent"], spent, provider="anthropic")

    def test_thinking_that_the_server_rejects_is_left_out(self):
        rejected = refusal("messages.1.content.0: Invalid `signature` in `thinking` block")
        sent = self.succeed([FIRST], rejected, REST, provider="anthropic")
        self.assertEqual(
            ["signature" in json.dumps(body["messages"]) for body in sent], [False, True, False]
        )

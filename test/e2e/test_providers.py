"""Requests to a language model's server: the known quirks of real servers, retries, and which URLs
an API key is sent to. Every server is a mock on loopback."""

import json
import time
from email.utils import formatdate

from mock_model import MockModel, Raw, call, completion, conclude, message, run_probe, tool_call
from simulated import SimulatedCase, template

KEY = "sk-secret/0123456789"
FIRST = run_probe("sm_count", "sm_ids")
ARGUMENTS = json.dumps(FIRST["arguments"])
REST = [run_probe("sm_count", "sm_residents"), conclude("sm_count", "sm_ids", "sm_residents")]
ALL = [FIRST, *REST]


def refusal(text, status=400, headers=None, **detail):
    return Raw({"error": {"message": text, **detail}}, status, headers or {})


def first_call(identifier="c", arguments=ARGUMENTS, **more):
    return Raw(completion(tool_calls=[tool_call(identifier, "run_probe", arguments)], **more))


class WireCase(SimulatedCase):
    def talk(self, *script, options=(), provider="openai", **machine):
        self.server = MockModel(self, *script)
        arguments = [*self.server.options(provider), "--no-fallback", *options]
        self.run_ = self.measure(["sm_count"], *arguments, **machine)
        return self.server.requests

    def succeed(self, *script, **how):
        requests = self.talk(*script, **how)
        self.assert_right(self.run_)
        self.assertEqual(len(requests), len(script))
        return [request.body for request in requests]

    def give_up(self, named, *script, **how):
        """sonde must stop after the script's last step, with a note that names each of `named`."""
        self.assertEqual(len(self.talk(*script, ALL, **how)), len(script))
        self.assertEqual(self.run_.note_ids, ["model_unreachable"])
        self.assert_mentions(self.run_.evidence["notes"][0], *named)

    def first_refusal(self):
        """The text of the first call's result, which must be a failure that the model was told."""
        result = self.run_.events("result")[0]
        self.assertIs(result["failed"], True)
        self.assert_mentions(self.server.requests[1].last_words, result["text"])
        return result["text"]


class ReportedBugs(WireCase):
    def resent(self, *script, **how):
        return self.succeed(*script, **how)[-1]["messages"][2]

    def test_arguments_as_an_object(self):
        resent = self.resent(first_call(arguments=FIRST["arguments"]), REST)
        self.assertEqual(
            json.loads(resent["tool_calls"][0]["function"]["arguments"]), FIRST["arguments"]
        )

    def test_a_cut_off_call_labelled_complete(self):
        at_cap = {"prompt_tokens": 9, "completion_tokens": 50}
        refusals = []
        for arguments in (ARGUMENTS[:30], ARGUMENTS):
            self.succeed(
                first_call(arguments=arguments, usage=at_cap), ALL, options=["--output-tokens", 50]
            )
            self.assertEqual(self.run_.events("reply")[0]["ending"], "cut_off")
            refusals.append(self.first_refusal())
        self.assertEqual(*refusals, "the cause is the cut, and not the broken JSON that it left")

    def test_broken_arguments_are_not_resent(self):
        resent = self.resent(first_call(arguments='{"quantity": sm'), ALL)
        self.assertEqual(resent["tool_calls"][0]["function"]["arguments"], "{}")
        self.assert_mentions(self.first_refusal(), "JSON")

    def test_a_call_in_the_content_as_json(self):
        text = json.dumps(FIRST)
        for form in (text, f"```json\n{text}\n```", f"Sure. <tool_call>{text}</tool_call>"):
            self.succeed(form, REST)

    def test_a_call_in_function_markup(self):
        values = "".join(
            f"<parameter={k}>\n{v}\n</parameter>" for k, v in FIRST["arguments"].items()
        )
        self.succeed(f"<function=run_probe>\n{values}</function>", REST)

    def test_reasoning_content_goes_back_even_when_empty(self):
        for reasoning in ("Let me see.", ""):
            resent = self.resent(first_call(reasoning_content=reasoning), REST)
            self.assertEqual(resent["reasoning_content"], reasoning)

    def test_reasoning_content_is_dropped_for_a_server_that_refuses_it(self):
        refused = Raw({"message": "messages.2.assistant.reasoning_content: is unsupported"}, 400)
        self.assertNotIn(
            "reasoning_content", self.resent(first_call(reasoning_content="Hm."), refused, REST)
        )
        self.assertNotIn("reasoning_content", self.resent(first_call(), REST))

    def test_a_thought_signature_goes_back(self):
        step = first_call()
        signed = step.body["choices"][0]["message"]["tool_calls"][0]
        signed["extra_content"] = {"google": {"thought_signature": "abc"}}
        self.assertEqual(self.resent(step, REST)["tool_calls"], [signed])
        self.give_up([400, "no signature"], Raw([{"error": {"message": "no signature"}}], 400))

    def test_an_empty_id_with_finish_reason_stop(self):
        self.assertTrue(self.resent(first_call("", finish="stop"), REST)["tool_calls"][0]["id"])

    def test_temperature_is_sent_only_if_asked_for_and_dropped_if_refused(self):
        refusals = {
            "openai": refusal("Unsupported value", param="temperature"),
            "anthropic": refusal("`temperature` is deprecated for this model."),
        }
        for provider, refused in refusals.items():
            self.assertFalse(
                {"temperature", "top_p"} & set(self.succeed(ALL, provider=provider)[0])
            )
            options = ["--extra-body", '{"temperature": 0}']
            sent = self.succeed(refused, [FIRST], REST, provider=provider, options=options)
            self.assertEqual([body.get("temperature") for body in sent], [0, None, None])

    def test_tools_that_need_reasoning_off(self):
        refused = refusal(
            "Function tools with reasoning_effort are not supported", param="reasoning_effort"
        )
        sent = self.succeed(refused, [FIRST], REST)
        self.assertEqual([body.get("reasoning_effort") for body in sent], [None, "none", "none"])

    def test_no_tool_call_is_forced(self):
        for provider in ("deepseek", "anthropic"):
            self.assertNotIn("tool_choice", self.succeed(ALL, provider=provider)[0])

    def test_every_tool_use_gets_its_result_and_thinking_goes_back(self):
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
        unknown = {"type": "tool_use", "id": "t1", "name": "unknown", "input": {}}
        step = Raw(message(thinking, {"type": "text", "text": ""}, unknown))
        messages = self.succeed(step, ALL, provider="anthropic")[1]["messages"]
        self.assertEqual(messages[1]["content"], [thinking, unknown])
        self.assertEqual(messages[2]["content"][0]["is_error"], True)

    def test_out_of_credit_is_not_retried(self):
        self.give_up([429, "Pay up"], refusal("Pay up", 429, code="insufficient_quota"))


class Quirks(WireCase):
    def test_an_empty_turn_is_dropped_and_the_model_nudged(self):
        empties = {
            "openai": completion("stop", content=None),
            "anthropic": message(stop="end_turn"),
        }
        for provider, empty in empties.items():
            sent = self.succeed(Raw(empty), ALL, provider=provider)
            self.assertNotIn("assistant", [each["role"] for each in sent[1]["messages"]])
            self.assert_mentions(self.server.requests[1].last_words, template("prompts/no_call.md"))

    def test_the_other_name_of_the_token_limit_is_remembered(self):
        refused = refusal("Use 'max_completion_tokens' instead.", param="max_tokens")
        sent = self.succeed(refused, [FIRST], REST)
        caps = [[key for key in body if key.startswith("max_")] for body in sent]
        self.assertEqual(caps, [["max_tokens"], *[["max_completion_tokens"]] * 2])

    def test_each_adaptation_is_made_once(self):
        self.give_up([400], *[refusal("max_tokens is out of range", param="max_tokens")] * 2)
        self.assertEqual(self.server.requests[1].body["max_tokens"], 4096)

    def test_a_server_without_tools_gets_them_in_the_prompt(self):
        sent = self.succeed(refusal("mock does not support tools"), "\n".join(map(json.dumps, ALL)))
        self.assertNotIn("tools", sent[1])
        self.assertIn("### run_probe", sent[1]["messages"][0]["content"])

    def test_an_overflow_shortens_the_history(self):
        overflow = refusal("Too much.", type="exceed_context_size_error", code=400)
        sent = self.succeed([FIRST], [call("read_claims")], overflow, REST)
        self.assertEqual([len(body["messages"]) for body in sent], [2, 4, 6, 4])

    def test_missing_usage_is_estimated_and_said_to_be(self):
        step = first_call()
        del step.body["usage"]
        self.succeed(step, REST)
        self.assertTrue(self.run_.evidence["model"]["tokens_estimated"])
        self.assertGreater(self.run_.evidence["model"]["input_tokens"], 1000)

    def test_paths(self):
        cases = [
            ("openai", "/api/v2/", "/api/v2/chat/completions"),
            ("openai", "", "/chat/completions"),
            ("anthropic", "/", "/v1/messages"),
            ("anthropic", "/proxy/v1", "/proxy/v1/messages"),
        ]
        for provider, base, path in cases:
            server = MockModel(self, ALL)
            self.measure(["sm_count"], *server.options(provider), "--base-url", server.url + base)
            self.assertEqual([request.path for request in server.requests], [path])


class Retries(WireCase):
    AT_ONCE = {"retry-after-ms": "1"}

    def waited(self):
        return self.server.requests[1].time - self.server.requests[0].time

    def test_transient_errors_are_retried(self):
        errors = [refusal("Later.", status, self.AT_ONCE) for status in (408, 409, 429, 500, 529)]
        self.succeed(*errors, ALL)
        hidden = Raw({"error": {"message": "Upstream", "code": 503}}, 200, self.AT_ONCE)
        self.succeed(Raw("<html>\x1b", 502, self.AT_ONCE), Raw("{", 200, self.AT_ONCE), hidden, ALL)
        self.assertNotIn("\x1b", self.run_.stderr)

    def test_permanent_errors_are_not_retried(self):
        for status in (400, 401, 402, 403, 404, 413, 422):
            refused = refusal("No.", status, {"x-request-id": "req_7"})
            self.give_up(["req_7", status, "No"], refused)

    def test_the_servers_advice_overrides(self):
        self.give_up([500], refusal("No.", 500, {"x-should-retry": "false"}))
        self.succeed(refusal("Again.", 404, {"x-should-retry": "true", **self.AT_ONCE}), ALL)

    def test_retries_run_out(self):
        self.give_up(
            [500], *[refusal("No.", 500, self.AT_ONCE)] * 3, options=["--model-retries", 2]
        )

    def test_waits(self):
        self.succeed(refusal("Later.", 503), ALL)
        self.assertGreater(self.waited(), 0.37)
        self.succeed(refusal("Later.", 429, {"Retry-After": "1.2"}), ALL)
        self.assertGreater(self.waited(), 1.2)
        self.succeed(
            lambda _: refusal(
                "Later.", 429, {"Retry-After": formatdate(time.time() + 2, usegmt=True)}
            ),
            ALL,
        )
        self.assertGreater(self.waited(), 0.9)
        self.succeed(refusal("Later.", 429, {"Retry-After": "9999", **self.AT_ONCE}), ALL)
        self.give_up([429, "121 s"], refusal("Later.", 429, {"Retry-After": "121"}))

    def test_blank_lines_do_not_stretch_the_deadline(self):
        patient, endless = first_call(), first_call()
        patient.trickle_s, endless.trickle_s = 0.2, 30
        self.succeed(endless, patient, REST, options=["--model-timeout", 1.5])
        self.assertEqual(len(self.run_.events("reply")), 2)


class Keys(WireCase):
    def sent_with(self, *arguments, **env):
        server = MockModel(self, ALL)
        env = {name: value.format(url=server.url) for name, value in env.items()}
        arguments = [argument.format(url=server.url) for argument in arguments]
        self.assert_right(self.measure(["sm_count"], *arguments, env=env))
        return server.requests[0] if server.requests else None

    def test_no_model_named_means_no_call(self):
        self.assertIsNone(
            self.sent_with(
                API_KEY=KEY, BASE_URL="{url}", OPENAI_API_KEY=KEY, OPENAI_BASE_URL="{url}"
            )
        )

    def test_a_harness_configures_by_environment(self):
        request = self.sent_with(API_KEY=f" {KEY}\n", BASE_URL="{url}", BASE_MODEL="their-model")
        self.assertEqual(request.headers["authorization"], f"Bearer {KEY}")
        self.assertEqual(request.body["model"], "their-model")

    def test_each_providers_own_variables(self):
        request = self.sent_with(
            "--model=m", OPENAI_BASE_URL="{url}", OPENAI_API_KEY=KEY, OPENAI_ORG_ID="org"
        )
        self.assertEqual(
            (request.headers["authorization"], request.headers["openai-organization"]),
            (f"Bearer {KEY}", "org"),
        )
        request = self.sent_with(
            "--model=claude-x", ANTHROPIC_BASE_URL="{url}", ANTHROPIC_API_KEY=KEY
        )
        self.assertEqual(
            (request.headers["x-api-key"], request.headers["anthropic-version"]),
            (KEY, "2023-06-01"),
        )
        self.assertNotIn("authorization", request.headers)

    def test_a_key_stays_away_from_other_urls(self):
        others = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "GEMINI_API_KEY": KEY}
        for request in (
            self.sent_with("--model=m", "--base-url={url}", **others),
            self.sent_with("--model=m", BASE_URL="{url}", **others),
            self.sent_with("--model=m", "--base-url={url}", "--provider=vllm", **others),
            self.sent_with(
                "--model=m", "--base-url={url}", API_KEY=KEY, BASE_URL=MockModel(self).url
            ),
        ):
            self.assertNotIn(KEY, json.dumps(request.headers))

    def test_loopback_bypasses_a_proxy(self):
        proxy = MockModel(self)
        self.assertTrue(self.sent_with("--model=m", "--base-url={url}", http_proxy=proxy.url))
        self.assertEqual(proxy.requests, [])

    def test_no_redirect_is_followed(self):
        elsewhere = MockModel(self, ALL)
        moved = Raw("", 307, {"Location": f"{elsewhere.url}/v1/messages"})
        self.give_up([307, "redirect"], moved, provider="anthropic", env={"API_KEY": KEY})
        self.assertEqual(elsewhere.requests, [])

    def test_an_echoed_key_is_written_nowhere(self):
        escaped = json.dumps(completion("stop", content=f"Your key is {KEY}")).replace("/", "\\/")
        echoes = [
            Raw(escaped),
            Raw(f"bad key {KEY}", 503, {"retry-after-ms": "1", "request-id": KEY}),
        ]
        self.talk(*echoes, refusal(f"Incorrect key: {KEY}", 401), env={"API_KEY": KEY})
        files = [path.read_text() for path in self.run_.directory.rglob("*") if path.is_file()]
        everything = "".join([*files, self.run_.stdout, self.run_.stderr])
        self.assertNotIn("0123456789", everything)
        self.assertIn("Incorrect key: [key]", everything)

    def test_bad_settings(self):
        url = MockModel(self).url
        cases = [
            (["--base-url", url], {}, ["--model", "BASE_MODEL"]),
            (["--no-templates"], {}, ["--no-templates", "--model"]),
            (["--model=m", "--provider=nobody"], {}, ["nobody", "openai"]),
            (["--model=m", "--base-url=file:///x"], {}, ["URL", "https://"]),
            (["--model=m", "--base-url", f"{url}/?key={KEY}"], {}, ["URL", "API_KEY"]),
            (["--model=m", "--base-url", url, "--extra-body=[]"], {}, ["--extra-body", "JSON"]),
            (["--model=m", "--base-url", url], {"API_KEY": f"{KEY}\r\nX: y"}, ["API_KEY"]),
        ]
        messages = []
        for arguments, env, named in cases:
            run = self.measure(["sm_count"], *arguments, env=env)
            self.assertEqual(run.status, 2)
            self.assertFalse(run.output.exists() or run.directory.exists())
            self.assert_mentions(run.stderr, *named)
            messages.append(run.stderr)
            self.assertNotIn(KEY, run.stderr)
        self.assert_all_differ(messages)

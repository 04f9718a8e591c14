"""The vendors' SDKs must accept what the mock sends, and sonde's requests must fit their types."""

import collections.abc
import json
import typing

import anthropic
import openai
import pydantic
import typing_extensions
from test_providers import FIRST, REST, WireCase

from mock_model import MockModel, call

REQUESTS = {
    "chat": openai.types.chat.completion_create_params.CompletionCreateParams,
    "responses": openai.types.responses.response_create_params.ResponseCreateParams,
    "messages": anthropic.types.message_create_params.MessageCreateParams,
}
SCRIPT = ("Let me think.", [call("unknown")], [FIRST], REST)


def fits(value, kind):
    """Holds JSON to one of the SDKs' request types. An unknown key does not fit."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if typing_extensions.is_typeddict(kind):
        fields = typing_extensions.get_type_hints(kind, include_extras=True)
        needed = {
            k for k, v in fields.items() if typing.get_origin(v) is typing_extensions.Required
        }
        return (
            isinstance(value, dict)
            and needed <= value.keys() <= fields.keys()
            and all(fits(each, fields[key]) for key, each in value.items())
        )
    if origin in (typing_extensions.Required, typing.Annotated):
        return fits(value, parts[0])
    if origin is typing.Union:
        return any(fits(value, part) for part in parts)
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return isinstance(value, list) and all(fits(each, parts[0]) for each in value)
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
        return False  # The SDKs also take their own reply objects, which JSON never is.
    try:
        pydantic.TypeAdapter(kind).validate_python(value, strict=True)
    except pydantic.ValidationError:
        return False
    return True


def calls_read_by_sdk(protocol, url, body):
    """Sends one of sonde's requests through the SDK, which validates the reply strictly."""
    settings = {"api_key": "none", "base_url": url, "max_retries": 0, "timeout": 60}
    maker = anthropic.Anthropic if protocol == "messages" else openai.OpenAI
    with maker(**settings, _strict_response_validation=True) as client:
        api = client.chat.completions if protocol == "chat" else getattr(client, protocol)
        if protocol == "chat" and body.get("stream"):
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            for chunk in api.create(**body):
                state.handle_chunk(chunk)
            reply = state.get_final_completion()
        elif body.pop("stream", False):
            with api.stream(**body) as stream:
                is_messages = protocol == "messages"
                reply = stream.get_final_message() if is_messages else stream.get_final_response()
        else:
            reply = api.create(**body)
    if protocol == "messages":
        return [(each.name, each.input) for each in reply.content if each.type == "tool_use"]
    if protocol == "chat":
        calls = [each.function for each in reply.choices[0].message.tool_calls]
    else:
        calls = [each for each in reply.output if each.type == "function_call"]
    return [(each.name, json.loads(each.arguments)) for each in calls]


class VendorSdks(WireCase):
    def test_requests_and_replies(self):
        for protocol, kind in REQUESTS.items():
            for more in ((), ("--no-stream",)):
                with self.subTest((protocol, more)):
                    sent = self.succeed(*SCRIPT, options=("--protocol", protocol, *more))
                    self.assertEqual([body for body in sent if not fits(body, kind)], [])
                    self.assertFalse(fits({**sent[-1], "made_up": 1}, kind))
                    self.assertFalse(fits({**sent[-1], "tools": [{"type": "function"}]}, kind))
                    server = MockModel(self, [FIRST, FIRST])
                    calls = calls_read_by_sdk(protocol, server.url, sent[-1])
                    self.assertEqual(calls, [(FIRST["name"], FIRST["arguments"])] * 2)

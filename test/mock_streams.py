"""Turns a whole reply of each protocol into the events with which its servers would stream it."""

import json

PIECE = 7


def pieces(text):
    return [text[at : at + PIECE] for at in range(0, len(text), PIECE)] or [""]


def chat_events(body, piece=pieces):
    (choice,) = body["choices"]
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}

    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    for key, value in choice["message"].items():
        if key != "role" and isinstance(value, str):
            yield from (chunk({key: each}) for each in piece(value))
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        function = call["function"]
        yield chunk(
            {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        )
        for each in piece(function["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": each}}]})
    yield chunk({}, choice["finish_reason"])
    yield {**head, "choices": [], "usage": body["usage"]}
    yield "[DONE]"


def messages_events(body, piece=pieces):
    opening = {
        **body,
        "content": [],
        "stop_reason": None,
        "usage": {**body["usage"], "output_tokens": 1},
    }
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(body["content"]):
        blank = {key: "" for key in ("text", "thinking", "signature") if key in block}
        deltas = [
            {"type": f"{key}_delta", key: each}
            for key in blank
            if key != "signature"
            for each in piece(block[key])
        ]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        if "input" in block:
            blank["input"] = {}
            parts = ["", *piece(json.dumps(block["input"]))]
            deltas = [{"type": "input_json_delta", "partial_json": each} for each in parts]
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **blank}}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": body["usage"]["output_tokens"], "input_tokens": None}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def item_events(item, index, piece):
    place = {"output_index": index, "item_id": item["id"]}
    blank = {"arguments": "", "content": [], "encrypted_content": "partial"}
    begun = {**item, **{key: value for key, value in blank.items() if key in item}}
    yield {"type": "response.output_item.added", "output_index": index, "item": begun}
    for each in piece(item["arguments"]) if "arguments" in item else ():
        yield {"type": "response.function_call_arguments.delta", **place, "delta": each}
    for number, part in enumerate(item.get("content", [])):
        where = {**place, "content_index": number}
        yield {"type": "response.content_part.added", **where, "part": {**part, "text": ""}}
        for each in piece(part.get("text", "")):
            yield {"type": "response.output_text.delta", **where, "delta": each, "logprobs": []}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def responses_events(body, piece=pieces):
    opening = {**body, "status": "in_progress", "output": [], "usage": None}
    events = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(body["output"]):
        events += item_events(item, index, piece)
    events.append({"type": f"response.{body['status']}", "response": body})
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


EVENTS = {"chat": chat_events, "messages": messages_events, "responses": responses_events}


def framed(events, ending="\n"):
    lines = [": a comment", ""]
    for event in events:
        if "type" in event:
            lines.append(f"event: {event['type']}")
        data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        lines += [f"data: {data}", ""]
    return "".join(line + ending for line in lines)

"""What the real model APIs answer with status 400, for mock_model.py to refuse as well.

Each rule is from a provider's SDK or documentation, or from a user's report of its error.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

Json = dict[str, Any]
BOUNDS = ("minimum", "maximum", "maxItems", "minLength", "maxLength", "oneOf")


def objects_in(node: Any) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from objects_in(child)


def signature_after(messages: list[Json]) -> str:
    """Anthropic signs a thought together with the messages before it, but for their cache marks."""
    copy = json.loads(json.dumps(messages))
    for node in objects_in(copy):
        node.pop("cache_control", None)
    return hashlib.sha256(json.dumps(copy, sort_keys=True).encode()).hexdigest()


def open_objects(schema: Any) -> Iterator[str]:
    for node in objects_in(schema):
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"


def optional_fields(schema: Any) -> list[str]:
    nodes = [node for node in objects_in(schema) if node.get("type") == "object"]
    return [
        f for node in nodes for f in node.get("properties", {}) if f not in node.get("required", [])
    ]


def openai_schema(schema: Any) -> Iterator[str]:
    yield from open_objects(schema)
    yield from (f"'required' is missing '{field}'" for field in optional_fields(schema))
    yield from ("'oneOf' is not permitted" for node in objects_in(schema) if "oneOf" in node)


def anthropic(body: Json, thinks: bool) -> Iterator[str]:
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    yield from open_objects(schema)
    for node in objects_in(schema):
        yield from (f"property '{bound}' is not supported" for bound in BOUNDS if bound in node)
    unions = [n for n in objects_in(schema) if "anyOf" in n or isinstance(n.get("type"), list)]
    if len(unions) > 16 or len(optional_fields(schema)) > 24:
        yield "Schemas contain too many optional parameters, or too many with union types"
    if sum("cache_control" in node for node in objects_in(body)) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"

    messages = body.get("messages", [])
    for number, message in enumerate(messages):
        if thinks and message["role"] == "assistant":
            if message["content"][0].get("signature") != signature_after(messages[:number]):
                yield "Invalid `thinking` block: the messages before it have changed"
            if any("partial_json" in block for block in message["content"]):
                yield "Extra inputs are not permitted"


def chat(body: Json, thinks: bool) -> Iterator[str]:
    model, wanted = body["model"], body.get("response_format", {})
    if body.get("tools") and re.match(r"gpt-(5\.6|[6-9])", model):
        yield f"Function tools are not supported for {model} here. Please use /v1/responses instead."
    if "json_schema" in wanted and model.startswith("deepseek"):
        yield "This response_format type is unavailable now"
    if wanted.get("json_schema", {}).get("strict"):
        yield from openai_schema(wanted["json_schema"]["schema"])

    for message in body["messages"]:
        if thinks and message["role"] == "assistant":
            details = [{"type": "reasoning.text", "index": 0, "text": "Hm, yes.", "signature": "s"}]
            if model.startswith("deepseek") and message.get("reasoning_content") != "Hm, yes.":
                yield "The reasoning_content in the thinking mode must be passed back to the API"
            if "/" in model and message.get("reasoning_details") != details:
                yield "The reasoning details must be preserved in each request"


def responses(body: Json, thinks: bool) -> Iterator[str]:
    wanted = (body.get("text") or {}).get("format", {})
    if wanted.get("strict"):
        yield from openai_schema(wanted["schema"])
    items = body["input"] if isinstance(body["input"], list) else []
    for before, item in pairwise(items):
        if thinks and item.get("type") == "function_call" and "encrypted_content" not in before:
            yield "An item of type 'function_call' was provided without its 'reasoning' item"


def gemini(body: Json, thinks: bool) -> Iterator[str]:
    if body.get("tools") and "responseJsonSchema" in body.get("generationConfig", {}):
        yield "Function calling with a response mime type: 'application/json' is unsupported"
    for part in objects_in(body["contents"]):
        if thinks and "functionCall" in part and "thoughtSignature" not in part:
            yield "Function call is missing a thought_signature in functionCall parts"


def ollama(body: Json, _: bool) -> Iterator[str]:
    # The real one drops the start of the conversation instead, which no test would notice.
    if len(json.dumps(body)) / 4 > body.get("options", {}).get("num_ctx", 4096):
        yield "the input is longer than the context"

"""The other providers' wire formats. `ModelServer(Anthropic)` plays the same script as Anthropic would."""

import json

from tests.support.model_server import Handler

# Google refuses a request whose earlier calls come back without theirs.
SIGNATURE = "c2lnbmVkIHRob3VnaHRz"


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class Anthropic(Handler):
    def error(self, reply):
        kind = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
        return {
            "type": "error",
            "error": {"type": kind.get(reply.status, "api_error"), "message": reply.text},
        }

    def events(self, reply):
        sent, received = reply.tokens
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": []}
        # Anthropic counts cached tokens apart from the rest of the input.
        usage = {"input_tokens": sent - sent // 2, "cache_read_input_tokens": sent // 2, "output_tokens": 1}
        yield event("message_start", message=message | {"usage": usage})
        yield event("ping")
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] * bool(
            reply.text
        )
        for tool, arguments in reply.calls:
            block = {"type": "tool_use", "id": f"toolu_{next(self.server.ids)}", "name": tool, "input": {}}
            blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
        for index, (block, delta) in enumerate(blocks):
            yield event("content_block_start", index=index, content_block=block)
            yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)
        if reply.finish:
            reason = "max_tokens" if reply.finish == "length" else "tool_use" if reply.calls else "end_turn"
            yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": received})
            yield event("message_stop")


class Google(Handler):
    def do_GET(self):
        self.send_json(200, {"models": [{"name": f"models/{name}"} for name in self.server.models]})

    def error(self, reply):
        status = {
            400: "INVALID_ARGUMENT",
            401: "UNAUTHENTICATED",
            404: "NOT_FOUND",
            429: "RESOURCE_EXHAUSTED",
        }
        error = {"code": reply.status, "message": reply.text, "status": status.get(reply.status, "INTERNAL")}
        if "API key not valid" in reply.text:  # Google answers a wrong key with 400.
            error["details"] = [
                {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
            ]
        return {"error": error}

    def events(self, reply):
        parts = [{"text": reply.text}] * bool(reply.text)
        parts += [
            {"functionCall": {"name": tool, "args": arguments}, "thoughtSignature": SIGNATURE}
            for tool, arguments in reply.calls
        ]
        yield self.candidate(reply, parts)
        if reply.finish:
            reason = "MAX_TOKENS" if reply.finish == "length" else "STOP"
            yield self.candidate(reply, [{"text": ""}], finishReason=reason)

    def candidate(self, reply, parts, **more):
        body = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **more}],
            "usageMetadata": dict(
                zip(("promptTokenCount", "candidatesTokenCount"), reply.tokens, strict=True)
            ),
            "modelVersion": "scripted",
        }
        return f"data: {json.dumps(body)}\r\n\r\n".encode()


class Responses(Handler):
    """What OpenAI's own address speaks."""

    def events(self, reply):
        for number, (kind, fields) in enumerate(self.story(reply)):
            yield event(f"response.{kind}", sequence_number=number, **fields)

    def story(self, reply):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "output": []}
        response |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        yield "created", {"response": response | {"status": "in_progress"}}
        for index, (item, whole, kind, delta) in enumerate(self.items(reply)):
            place = {"output_index": index}
            yield "output_item.added", place | {"item": item | {"status": "in_progress"}}
            yield f"{kind}.delta", place | {"item_id": item["id"], **delta}
            response["output"].append(item | whole | {"status": "completed"})
            yield "output_item.done", place | {"item": response["output"][-1]}
        sent, received = reply.tokens
        response["usage"] = {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": received,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + received,
        }
        if reply.finish == "length":
            cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
            yield "incomplete", {"response": response | cut}
        elif reply.finish:
            yield "completed", {"response": response | {"status": "completed"}}

    def items(self, reply):
        """Each as it opens, what it ends with, and the kind and fields of its one delta."""
        if reply.text:
            item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
            whole = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
            yield item, whole, "output_text", {"content_index": 0, "delta": reply.text, "logprobs": []}
        for tool, arguments in reply.calls:
            number, text = next(self.server.ids), json.dumps(arguments)
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": tool}
            yield item | {"arguments": ""}, {"arguments": text}, "function_call_arguments", {"delta": text}

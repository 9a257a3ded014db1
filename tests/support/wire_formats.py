"""The other providers' wire formats. `ModelServer(Anthropic)` plays the same script as Anthropic would."""

import json

from tests.support.model_server import Handler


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
        yield event("message_start", message=message | {"usage": {"input_tokens": sent, "output_tokens": 1}})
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
        parts += [{"functionCall": {"name": tool, "args": arguments}} for tool, arguments in reply.calls]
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
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "output": []}
        yield event("response.created", response=response | {"status": "in_progress"})
        if reply.text:
            item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
            yield event("response.output_item.added", output_index=0, item=item)
            yield event(
                "response.output_text.delta",
                item_id="msg_1",
                output_index=0,
                content_index=0,
                delta=reply.text,
            )
        for index, (tool, arguments) in enumerate(reply.calls, 1):
            number = next(self.server.ids)
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": tool}
            yield event("response.output_item.added", output_index=index, item=item | {"arguments": ""})
            yield event(
                "response.function_call_arguments.delta",
                item_id=item["id"],
                output_index=index,
                delta=json.dumps(arguments),
            )
        response["usage"] = dict(zip(("input_tokens", "output_tokens"), reply.tokens, strict=True))
        if reply.finish == "length":
            cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
            yield event("response.incomplete", response=response | cut)
        elif reply.finish:
            yield event("response.completed", response=response | {"status": "completed"})

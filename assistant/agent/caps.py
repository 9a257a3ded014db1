"""Whether a run may ask the model once more. Its time cap is the loop's own timeout."""

from assistant import plugins, wording
from assistant.errors import Failed
from assistant.models import Run


def require_room(run: Run, steps: int) -> None:
    tokens = run.input_tokens + run.output_tokens
    for used, cap, unit in ((steps, run.max_steps, "step"), (tokens, run.max_tokens, "token")):
        if used >= cap:
            raise Failed(f"It reached its cap of {wording.counted(cap, unit)} without finishing.")
    if steps and (sponsor := plugins.sponsor_of(run.conversation)) and (why := sponsor.objection_to(run)):
        raise Failed(why)

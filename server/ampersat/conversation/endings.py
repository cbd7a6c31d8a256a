"""Says why a model's response ended before it was complete."""

from ampersat.backends.interface import FinishReason, Model


def early_ending(model: Model, reason: FinishReason | None, detail: str) -> str | None:
    """Returns the cause in words that follow the model's name, or None if the response did not end early."""
    if reason == "length":
        return f"reached its limit of {model.max_output:,} tokens"
    if reason in ("stop", None):
        return None
    what = "declined to continue" if reason == "refusal" else "ended early"
    return f"{what} ({detail})" if detail else what

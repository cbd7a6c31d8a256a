"""Asks the user before the embedded model is downloaded."""

from ampersat.backends.embedded.weights import pending_download
from ampersat.backends.interface import Model
from ampersat.conversation.view import ChatView
from ampersat.errors import ModelError
from ampersat.processes.threads import in_thread


async def agree_to_download(view: ChatView, model: Model) -> None:
    """Raises ModelError if using `model` would start a download, and the user declines."""
    what = await in_thread(pending_download, model.name) if model.embedded else None
    if what and not await view.confirm(f"Download {what} from Hugging Face?", "Download"):
        raise ModelError("nothing was downloaded or sent; choose another model, as with `ampersat setup model`")

"""Turns the input that was piped to `ampersat ask` into an attachment."""

from ampersat.context.attachment import Attachment
from ampersat.decoding import decode, with_line_feeds, without_partial_character
from ampersat.errors import BinaryError
from ampersat.project.project import Project
from ampersat.readers.documents.convert import document_text
from ampersat.readers.terminal.screen import clean


def piped(data: bytes, project: Project) -> Attachment:
    """Returns piped input as an attachment. It may be a command's output, a file's text, a document or an image.

    The project must be configured. What git printed for its denied files is removed.
    """
    label, workspace = "piped input", project.workspace
    if (document := document_text(data, label, workspace.gate.mask)) is not None:
        return Attachment("input", label, document)
    try:
        text = decode(without_partial_character(data), label).text
    except BinaryError:
        from ampersat.backends.images import load_image

        if image := load_image(data):
            return Attachment("image", label, "", image=image)
        raise BinaryError(f"{label} is binary; pipe in text, a document or an image") from None
    text = clean(text if "\n" in text else with_line_feeds(text))
    screened = workspace.gate.screen(text, project.working_folder or project.root)
    names = tuple(map(workspace.roots.relpath, screened.files))
    return Attachment("input", label, screened.text, is_output=True, names=names)

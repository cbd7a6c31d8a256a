"""Answers `ampersat/rewrite`, and acts on each reply of such a chat: it opens the review, or offers the message."""

from pathlib import Path

from ampersat.chat import purpose
from ampersat.chat.body import Body
from ampersat.errors import AmpersatError, RefusedError
from ampersat.lsp.client import path_of
from ampersat.lsp.features.client_requests import DocumentParams, mention_of, register_request
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.store.chats import new_chat
from ampersat.workspace.roots import find_root, real


class _RewriteParams(DocumentParams):
    commit: bool = False
    near: str | None = None


def register(server: Server) -> None:
    async def create(params: _RewriteParams) -> object:
        from ampersat.conversation.commit_message import commit_chat, work_tree_of

        path = path_of(params.uri)
        if params.commit:
            project = server.app.project_of(path_of(params.near) or path)
            top = await in_thread(work_tree_of, path) if path else None
            if top := top or _nested_root(project, path_of(params.near)):
                project = project if _is_in_checkout(project.root, top) else server.app.project_at(top)
            text = await in_thread(commit_chat, project, params.uri, path)
        else:
            project = server.app.project_of(path)
            text = await in_thread(_rewrite_chat, project, path, params)
        return {"uri": (await in_thread(new_chat, project.store, text)).as_uri()}

    async def on_reply(chat: OpenChat, reply_id: str) -> None:
        if purpose.is_rewrite(chat.chat):
            await _review(server, chat, reply_id)
        # A chat in the project may come from anyone, so it does not get to name a buffer to write in.
        elif (uri := purpose.commit_buffer(chat.chat)) and server.client.has_review and _is_ours(chat):
            await _offer_message(server, chat, reply_id, uri)

    register_request(server, "ampersat/rewrite", _RewriteParams, create)
    server.on_reply.append(on_reply)


def _rewrite_chat(project: Project, path: Path | None, params: _RewriteParams) -> str:
    """Returns the text of the chat. It raises now if the file could not be changed, before the user types a request."""
    from ampersat.changes.applying.disk_files import changeable
    from ampersat.changes.installed_files import refuse_installed

    if not path:
        raise RefusedError("this buffer has no file, so a change has nowhere to go; save it first")
    project.configure()
    refuse_installed(real(path), path.name)
    changeable(real(path), project.workspace)
    return purpose.rewrite_text(mention_of(project, params))


def _nested_root(project: Project, near: Path | None) -> Path | None:
    """Returns the repository that `near` is in, if that is another one within the project."""
    root = find_root(near) if near else None
    return root if root and root != project.root and (root / ".git").exists() else None


def _is_in_checkout(root: Path, top: Path) -> bool:
    """Returns whether `top` is the nearest folder at or above `root` that has a `.git`."""
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None) == top


def _is_ours(chat: OpenChat) -> bool:
    return chat.path is not None and real(chat.path).is_relative_to(real(chat.project.store.folder))


async def _review(server: Server, chat: OpenChat, reply_id: str) -> None:
    from ampersat.lsp.changes import flow, proposed

    plan = await chat.plan()
    if blocks := proposed.proposed_in(plan.chat, plan.chat.with_id(reply_id)):
        await flow.review_blocks(server, chat, plan, blocks)
    elif plan.model.is_agent:
        server.client.show_message("the reply lists any file that the agent changed itself; review or undo that there")
    else:
        server.client.show_message("the reply has no code to apply; read it in the chat, and answer it there")


async def _offer_message(server: Server, chat: OpenChat, reply_id: str, uri: str) -> None:
    from ampersat.conversation.commit_message import message_in

    reply = chat.chat.with_id(reply_id)
    record = (await in_thread(chat.project.records, [reply_id])).get(reply_id)
    # An agent's reply also has the lines about what it did.
    if not reply or not (text := message_in(Body(record.agent.answer) if record and record.agent else reply.body)):
        raise AmpersatError("the reply has no commit message; ask for it again in the chat")
    answer = await server.client.request("ampersat/commitMessage", {"chat": chat.uri, "uri": uri, "text": text})
    if not (isinstance(answer, dict) and answer.get("applied")):
        server.client.show_message("the editor did not insert the commit message; copy it from the chat", "warning")

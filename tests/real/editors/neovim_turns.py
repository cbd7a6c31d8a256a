"""Steps that the tests of sending and streaming in Neovim share."""

import re
import threading

from ampersat.chat.file import parse
from tests.support.model_server import Answer

# Neither plugin is in a registry that the tests use. These have the functions that ours calls, and a menu that opens
# at every typed letter, as blink.cmp's does.
_MENU = """vim.api.nvim_create_autocmd('InsertCharPre', {{ callback = function() vim.g.menu = true end }})
package.loaded['{}'] = {{ {} = function() return vim.g.menu == true end, {} = function() vim.g.menu = false end }}"""
PLUGINS = {"blink.cmp": _MENU.format("blink.cmp", "is_visible", "hide"), "cmp": _MENU.format("cmp", "visible", "close")}


def said(nvim):
    return [(message.role, message.body.text) for message in parse(nvim.text).messages]


def script_slowly(nvim, reply, **more):
    """Scripts a reply that comes word by word, and only once the returned event is set."""
    start = threading.Event()
    nvim.sandbox.model.answers.append(Answer(tuple(re.findall(r"\s*\S+", reply)), gap=0.03, held={0: start}, **more))
    return start


def begin_reply(nvim, *chunks, keys=r"\aaWhy?<C-s>"):
    """Sends a question, and holds the reply after its first chunk until the event is set."""
    rest = threading.Event()
    nvim.sandbox.model.answers.append(Answer(chunks, gap=0.03, held={1: rest}))
    nvim.keys(keys)
    nvim.holds(chunks[0].strip())
    return rest


def finish(nvim, last_words):
    nvim.holds(last_words)
    nvim.wait(lambda: nvim.status.get("sending") is False)


def is_complete(nvim):
    return "incomplete" not in nvim.text

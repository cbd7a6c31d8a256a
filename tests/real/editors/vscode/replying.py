"""Replies that wait before their first token, and then stream at a model's pace."""

import json
import threading

from ampersat.chat.file import parse
from tests.real.editors.vscode.window import SEND
from tests.support.model_server import Answer

WORDS = tuple(f"word{number} " for number in range(120))
REPLY = "".join(WORDS).strip()
MODELS = "application/json", json.dumps({"data": [{"id": "scripted"}, {"id": "other"}]})


def messages(text):
    return [message.body.text.strip() for message in parse(text).messages]


def send_slowly(chat, model, question="A question", chunks=WORDS, gap=0.02, held=None):
    """Sends a question. The reply's first token waits for the event that this returns."""
    first_token = threading.Event()
    model.answers.append(Answer(chunks, gap=gap, held={0: first_token, **(held or {})}))
    chat.type(question)
    chat.press("Home", SEND)
    return first_token


def start_reply(chat, model, question="A question", chunks=WORDS, gap=0.02):
    """Sends a question. The reply shows its first three chunks, and the rest once the event that it gives is set."""
    release = threading.Event()
    first_token = send_slowly(chat, model, question, chunks, gap, held={3: release})
    chat.see("chat:assistant")
    first_token.set()
    chat.see(chunks[2].strip())
    chat.wait_for_sending(True)
    return release

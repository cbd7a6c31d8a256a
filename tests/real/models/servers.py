"""A real llama-server and a real Ollama on loopback, both serving SmolLM2-135M-Instruct.

Use `llama_server()` and `ollama_server()` as context managers, or import the fixtures `llama` and `ollama`.
The model is good for testing protocols, not answers: it calls a tool only after seeing examples.
"""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from filelock import FileLock

from scripts.programs import CACHE, UnavailableError, conda_prefix

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDED_MODEL = f"local/{HUB_MODEL}"

_MODELS = CACHE / "smol"

# The model's own template has no tools. These two show them in the form that both servers can parse.
_JINJA = """\
{%- set front = messages[0].content if messages[0].role == 'system' else '' -%}
{%- if front or tools %}{{ '<|im_start|>system\\n' + front }}
{%- for tool in tools or [] %}{{ '\\nTool: ' }}{{ tool | tojson }}{% endfor %}{{ '<|im_end|>\\n' }}{% endif -%}
{%- for message in messages if message.role != 'system' -%}
{{ '<|im_start|>' + ('assistant' if message.role == 'assistant' else 'user') + '\\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] -%}
{{ '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}{{ call.function.arguments | tojson }}
{{- '}\\n</tool_call>' }}
{%- endfor %}{{ '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif -%}
"""
_MODELFILE = '''\
FROM ./smol.gguf
PARAMETER num_thread 1
PARAMETER stop <|im_end|>
TEMPLATE """{{ if or .System .Tools }}<|im_start|>system
{{ .System }}{{ range .Tools }}
Tool: {{ json . }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}{{ if ne .Role "system" -}}
<|im_start|>{{ if eq .Role "assistant" }}assistant{{ else }}user{{ end }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''
_RECIPE = f"{HUB_MODEL}\n{_JINJA}\n{_MODELFILE}"


@dataclass(frozen=True)
class Server:
    """Its model is called `smol` and has tools. Ollama also has `smol-plain`, which has none."""

    url: str
    log: Path

    def provider(self, api="chat-completions", **more):
        """A table for `[providers.NAME]`. Sampling is greedy, so that a test sees the same reply each time."""
        greedy = {"options": {"temperature": 0}} if api == "ollama" else {"temperature": 0}
        address = self.url if api in ("anthropic", "ollama") else f"{self.url}/v1"
        return {"api": api, "base_url": address, "extra_body": greedy, **more}


def hub_folder():
    """The model's weights, in the hub's own cache."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(HUB_MODEL, allow_patterns=["*.json", "*.safetensors"], ignore_patterns="*/*"))
    except Exception as error:
        raise UnavailableError(f"{HUB_MODEL} could not be downloaded: {error}") from None


def _llama(program):
    return conda_prefix("llama", "llama.cpp=9222=cpu*") / "bin" / program


def _ollama():
    return conda_prefix("ollama", "ollama=0.24.0=cpu*") / "bin" / "ollama"


def _prepare():
    """Ollama converts the weights to GGUF, and llama.cpp makes them smaller and names their pre-tokenizer."""
    stamp = _MODELS / "recipe"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "smol.lock"):
        if stamp.exists() and stamp.read_text() == _RECIPE:
            return
        shutil.rmtree(_MODELS, ignore_errors=True)
        shutil.copytree(hub_folder(), _MODELS / "weights")
        (_MODELS / "tools.jinja").write_text(_JINJA)
        (_MODELS / "Weights").write_text("FROM ./weights\nPARAMETER num_thread 1\n")
        (_MODELS / "Tools").write_text(_MODELFILE)
        with _ollama_serving() as server:

            def run(*command):
                environment = _environment(OLLAMA_HOST=server.url)
                done = subprocess.run(command, cwd=_MODELS, env=environment, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                return done.stdout

            run(_ollama(), "create", "smol-plain", "-f", "Weights")
            converted = re.search(r"^FROM (.+)", run(_ollama(), "show", "smol-plain", "--modelfile"), re.MULTILINE)[1]
            naming = ("--override-kv", "tokenizer.ggml.pre=str:smollm")
            run(_llama("llama-quantize"), *naming, converted, "smol.gguf", "Q8_0", "1")
            run(_ollama(), "create", "smol", "-f", "Tools")
        shutil.rmtree(_MODELS / "weights")
        stamp.write_text(_RECIPE)


def _environment(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OLLAMA_", "LLAMA_"))}
    return kept | {"HOME": str(_MODELS), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"} | more


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _is_ready(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextlib.contextmanager
def _serving(command, port, health, environment):
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "wb") as log:
        server = Server(f"http://127.0.0.1:{port}", Path(log.name))
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            give_up = time.monotonic() + 180
            while not _is_ready(server.url + health):
                assert process.poll() is None and time.monotonic() < give_up, server.log.read_text(errors="replace")
                time.sleep(0.2)
            yield server
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()


def _ollama_serving():
    port = _free_port()
    environment = _environment(
        OLLAMA_HOST=f"127.0.0.1:{port}", OLLAMA_NO_CLOUD="1", OLLAMA_NOPRUNE="1", OLLAMA_DEBUG="1"
    )
    return _serving([_ollama(), "serve"], port, "/api/version", environment)


def ollama_server():
    _prepare()
    return _ollama_serving()


def llama_server(window=4096, *, tools=True):
    """Without `tools`, the chat template is plain ChatML."""
    _prepare()
    port = _free_port()
    template = ("--chat-template-file", _MODELS / "tools.jinja") if tools else ("--chat-template", "chatml")
    command = [_llama("llama-server"), "--model", _MODELS / "smol.gguf", "--alias", "smol", "--offline", *template]
    command += [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--ctx-size",
        str(window),
        "--parallel",
        "1",
        "--threads",
        "1",
    ]
    return _serving(command, port, "/health", _environment())


@pytest.fixture(scope="session")
def llama():
    with llama_server() as server:
        yield server


@pytest.fixture(scope="session")
def ollama():
    with ollama_server() as server:
        yield server

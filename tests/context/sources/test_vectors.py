import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

FILES = {
    "garage.py": 'def repair(car):\n    """Fixes the engine of an automobile."""\n',
    "kitchen.py": 'def bake(loaf):\n    """Puts the dough in the oven."""\n',
    "stock.py": 'def trade(share):\n    """Buys low and sells high on the exchange."""\n',
}


def first_hit(sandbox, words):
    return [hit["path"] for hit in json.loads(sandbox.run("search", "--json", words).stdout)][:1]


def test_a_model_that_cannot_be_had_costs_only_the_vectors(sandbox, tmp_path):
    sandbox.settings(sources=["search", "vectors"], embeddings=f"local/{tmp_path}")
    sandbox.write(FILES)
    assert "search works by words alone" in sandbox.run("index").stderr
    assert first_hit(sandbox, "dough") == ["kitchen.py"]


@pytest.fixture
def endpoint():
    """It knows two topics."""
    asked = []

    class Embeddings(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            asked.extend(texts)
            vectors = [[1.0, 0.0] if "dough" in text or "bread" in text else [0.0, 1.0] for text in texts]
            data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)][::-1]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", asked
        server.shutdown()


def test_a_providers_endpoint_gets_only_gated_text(sandbox, endpoint):
    address, asked = endpoint
    provider = {"api": "chat-completions", "base_url": address, "context_window": 8000}
    privacy = {"deny": ["stock.py"], "mask_patterns": ["automobile", r"clients/\w+"]}
    sandbox.settings(provider=provider, sources=["search", "vectors"], embeddings="test/small", privacy=privacy)
    sandbox.write({**FILES, "clients/globex.py": "def invoice(): ...\n"})
    sandbox.run("index")
    assert first_hit(sandbox, "bread") == ["kitchen.py"] and "invoice" in str(asked) and "globex" not in str(asked)
    assert "engine" in str(asked) and "automobile" not in str(asked) and "exchange" not in str(asked)


def test_only_a_send_gives_the_draft_to_a_providers_endpoint(sandbox, endpoint):
    address, asked = endpoint
    scripted = {"base_url": f"{sandbox.model.url}/v1", "context_window": 8000}
    providers = {"test": scripted, "vectors": {"base_url": address}}
    sandbox.settings(providers=providers, sources=["search", "vectors"], embeddings="vectors/small")
    sandbox.write(FILES)
    sandbox.run("index")
    assert "is asked when you send" in str(sandbox.explain("making bread")["notes"]) and "making bread" not in asked
    assert "def bake" in sandbox.ask("making bread") and "making bread" in asked

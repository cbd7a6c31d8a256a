import asyncio
import logging
import ssl
import sys
import traceback

import pytest
import trustme

from ampersat.backends.providers import resolve
from ampersat.errors import ModelError
from ampersat.settings.schema import Settings
from tests.backends.streams import reply
from tests.support.releasing import released
from tests.support.wire import HTTP_APIS, Played, WireServer, asking, body_of, client, hear, model_for, words

KEY = "made-up-key-0123456789"
FINE = Played(reply("chat-completions", "Fine"))


def python(code):
    return [sys.executable, "-c", code]


@pytest.mark.parametrize("api", HTTP_APIS)
def test_a_key_goes_into_its_header_and_nowhere_else(wire, api, monkeypatch, caplog, home):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("WORK_KEY", f"{KEY}\n")
    wire.script = [Played({"error": {"message": f"Incorrect key: {KEY}"}}, 401)]
    model = wire.model(api, api_key_env="WORK_KEY", online=True)
    with pytest.raises(ModelError, match=r"Incorrect key: \[key\]; check the key in WORK_KEY") as refused:
        hear(model)
    header = ("x-api-key", KEY) if api == "anthropic" else ("Authorization", f"Bearer {KEY}")
    assert header in wire.posts[-1].headers.items()
    stored = [file.read_text() for file in home.rglob("*") if file.is_file()]
    seen = (traceback.format_exception(refused.value), model, model.settings, body_of(model, asking()), stored)
    assert KEY not in repr(seen) + caplog.text


def test_a_password_in_the_address_stays_out_of_errors(wire):
    wire.script = [Played(b"", 404)]
    with pytest.raises(ModelError, match=f"{wire.url}/v1 is the right") as refused:
        hear(model_for(base_url=f"{wire.url.replace('//', f'//me:{KEY}@')}/v1?key={KEY}"))
    assert KEY not in str(refused.value) and wire.posts[0].path == f"/v1/chat/completions?key={KEY}"


def test_a_hosted_provider_without_its_key_names_the_variable():
    with pytest.raises(ModelError, match="anthropic needs a key; set ANTHROPIC_API_KEY"):
        client().keys.get("anthropic", resolve("anthropic", Settings()))


def test_a_key_that_cannot_be_a_header_is_refused_unseen(wire, monkeypatch):
    monkeypatch.setenv("WORK_KEY", f"{KEY}\nsecond line")
    with pytest.raises(ModelError, match="copy the key again") as refused:
        hear(wire.model(api_key_env="WORK_KEY"))
    assert KEY not in str(refused.value) and not wire.posts


def test_the_editors_key_wins_and_is_for_its_provider_alone(wire, monkeypatch):
    monkeypatch.setenv("WORK_KEY", "from-the-environment")
    client().keys.set_from_editor({"test": KEY})
    wire.script = [FINE]
    hear(wire.model(api_key_env="WORK_KEY"))
    hear(wire.model(model="other/smol"))
    assert [post.headers["Authorization"] for post in wire.posts] == [f"Bearer {KEY}", None]


def test_a_key_command_runs_once_and_again_after_a_refusal(wire, tmp_path):
    counting = f"f = open({str(tmp_path / 'runs')!r}, 'a'); f.write('x'); print(f'key-{{f.tell()}}\\nlogin: me')"
    model = wire.model(api_key_command=python(counting))
    wire.script = [FINE, Played(b"Expired", 401), FINE]
    hear(model)
    with pytest.raises(ModelError, match="api_key_command"):
        hear(model)
    hear(model)
    assert [post.headers["Authorization"][7:] for post in wire.posts] == ["key-1", "key-1", "key-2"]


@pytest.mark.parametrize(
    "command, cause",
    [
        (python(f"print({KEY!r}); exit({KEY!r})"), "code 1"),
        (python(""), "printed nothing"),
        (["absent-x"], "cannot run"),
    ],
)
def test_a_failing_key_command_is_reported_without_its_output(wire, command, cause):
    with pytest.raises(ModelError, match=cause) as failed:
        hear(wire.model(api_key_command=command))
    assert KEY not in str(failed.value)


def test_a_redirect_is_not_followed_with_the_key(wire):
    with WireServer() as elsewhere:
        wire.script = [Played(b"", 307, {"Location": f"{elsewhere.url}/v1/chat/completions"})]
        with pytest.raises(ModelError, match="307"):
            hear(wire.model())
    assert not elsewhere.questions


def test_a_proxy_is_used_except_for_this_machine(wire, monkeypatch):
    with WireServer() as proxy:
        for name, value in (("http_proxy", proxy.url), ("no_proxy", "")):
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        proxy.script = wire.script = [FINE]
        hear(model_for(base_url="http://models.invalid/v1"))
        hear(wire.model())
    assert [post.path for post in proxy.posts] == ["http://models.invalid/v1/chat/completions"] and wire.posts


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_only_once_it_is_named(tmp_path, monkeypatch, variable):
    authority, certificate = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(certificate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with WireServer(tls) as server:
        server.script = [FINE]
        with pytest.raises(ModelError, match=r"is not trusted.*SSL_CERT_FILE"):
            hear(server.model(), into=(events := []))
        monkeypatch.setenv(variable, str(tmp_path / "absent.pem"))
        with pytest.raises(ModelError, match=f"{variable} names .*absent.pem"):
            hear(server.model())
        monkeypatch.setenv(variable, str(certificate))
        assert words(hear(server.model())) == "Fine" and not events


async def test_one_connection_serves_a_turns_requests(wire):
    wire.script = [FINE]
    for _ in range(5):
        assert words([event async for event in client().stream(wire.model(), released(asking()))]) == "Fine"
        await asyncio.sleep(0)
    await client().close()
    assert len({post.port for post in wire.posts}) < 5

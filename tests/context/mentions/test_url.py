import contextlib
import gzip
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ampersat.context.mentions.url import fetch_now
from ampersat.errors import DeniedError
from ampersat.project.read_mode import ReadMode
from ampersat.readers.web import download, fetch
from tests.support.office import paragraph, word_file
from tests.support.pdf import pdf
from tests.support.reading import complaint, offered, read, sent
from tests.support.sandbox import conversation


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with contextlib.suppress(OSError):
            while body is None and not self.server.done.wait(0.05):
                self.wfile.write(b"drip ")
            self.wfile.write(body or b"")


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.asked, self.done = {}, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def serve(self, path, body, kind="text/plain", status=200, **headers):
        self.pages[path] = status, {"Content-Type": kind, **headers}, body.encode() if isinstance(body, str) else body
        return f"@!{self.url}{path}"


@pytest.fixture
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        yield site
        site.done.set()
        site.shutdown()


@pytest.fixture
def sending(sandbox):
    return sandbox.scope(mode=ReadMode.SEND)


def test_a_page_is_fetched_only_at_send(sandbox, site, sending):
    mention = site.serve("/a_(b)?c=1", "<h1>Limits</h1>", "text/html")
    reading = read(sandbox.scope(), f"{mention}).")
    assert (reading.state, reading.length, site.asked) == ("pending", len(mention), [])
    assert reading.notices[0].fixes[0].title == "Fetch now"
    assert sent(sending, f"{mention}).").startswith("# Limits\n")
    assert read(sandbox.scope(), mention).state == "pending"


def test_what_was_fetched_to_look_at_is_what_is_sent(sandbox, site, sending):
    mention = site.serve("/a", "first")
    (url,) = read(sandbox.scope(), mention).notices[0].fixes[0].arguments
    fetch_now(sending.project, url, sending.settings)
    site.serve("/a", "second")
    assert sent(replace(sending, mode=ReadMode.TYPING), mention) == sent(
        sending, mention
    ) == "first\n" and site.asked == ["/a"]


def test_the_web_can_be_turned_off(sandbox, site):
    sandbox.settings(web=False)
    scope = sandbox.scope(mode=ReadMode.SEND)
    assert "web = false" in complaint(scope, site.serve("/a", "words"))
    with pytest.raises(DeniedError):
        fetch_now(scope.project, f"{site.url}/a", scope.settings)
    assert site.asked == []


def test_content_is_typed_and_decoded(site, sending):
    assert sent(sending, site.serve("/a.py", "if a<b>c:\r\n  pass")) == "if a<b>c:\n  pass\n"
    assert "Paper" in sent(sending, site.serve("/paper", pdf("Paper"), "application/octet-stream"))
    assert sent(sending, site.serve("/ru", "мир".encode("koi8_r"), "text/plain; charset=koi8-r")) == "мир\n"
    assert sent(sending, site.serve("/fr", "café", "text/plain; charset=iso-8859-1")) == "café\n"
    assert sent(sending, site.serve("/bare", "words").replace("http://", "")) == "words\n"


@pytest.mark.parametrize(
    ("text", "encoding", "charset", "meta"),
    [
        ("мир", "koi8_r", "; charset=koi8-r", ""),
        ("мир", "cp1251", "", "<meta charset=windows-1251>"),
        ("“café”", "cp1252", "; charset=ISO-8859-1", ""),
        ("café", "utf-8", "; charset=iso-8859-1", "<meta charset=iso-8859-1>"),
        ("€", "utf-8", "", ""),
        ("注文", "iso2022_jp", "; charset=ISO-2022-JP", ""),
        ("注文", "iso2022_jp", "", "<meta charset=iso-2022-jp>"),
        ("①注文", "cp932", "; charset=Shift_JIS", ""),
        ("镕", "gbk", "", '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">'),
        ("Łódź", "iso8859_2", "; charset=iso-8859-2", ""),
        ("ภาษา", "cp874", "; charset=windows-874", ""),
        ("words", "utf-16-le", "; charset=utf-16", ""),
        ("words", "ascii", "", "<meta charset=utf-16>"),
        ("café", "utf-16", "", ""),
    ],
)
def test_a_page_is_decoded_as_it_declares_unless_it_is_utf8(site, sending, text, encoding, charset, meta):
    reading = read(sending, site.serve("/a", f"{meta}<p>{text}".encode(encoding), f"text/html{charset}"))
    assert reading.attachments[0].text == f"{text}\n" and not reading.notices


@pytest.mark.parametrize("kind", ["text/html", "text/plain", "text/html; charset=utf-8"])
def test_a_page_in_an_undeclared_encoding_is_reported_as_a_guess(site, sending, kind):
    reading = read(sending, site.serve("/a", "<p>Le café est déjà prêt".encode("cp1252"), kind))
    assert [notice.code for notice in reading.notices] == ["encoding"]


def test_redirects_are_followed_up_to_a_limit(site, sending):
    site.serve("/end", "arrived")
    reading = read(sending, site.serve("/start", "", status=302, Location="/end"))
    assert dict(reading.attachments[0].attributes) == {"url": f"{site.url}/end"}
    assert "redirects more than" in complaint(sending, site.serve("/loop", "", status=301, Location="/loop"))
    assert site.asked.count("/loop") == download.MAX_REDIRECTS + 1
    assert "only http" in complaint(sending, site.serve("/file", "", status=302, Location="file:///nothing"))


def refreshing(instruction, body="Redirecting..."):
    return f'<meta http-equiv="Refresh" content="{instruction}"><p>{body}'


@pytest.mark.parametrize("instruction", ["0; url=end", "0;URL='/end#top'", "3, /end"])
def test_a_refresh_is_followed_as_a_redirect(site, sending, instruction):
    site.serve("/end", "arrived")
    assert sent(sending, site.serve("/start", refreshing(instruction), "text/html")) == "arrived\n"
    assert sent(sending, site.serve("/header", "wait", Refresh=instruction)) == "arrived\n"


@pytest.mark.parametrize("instruction", ["5", "5; url=/start#top", "1800; url=/logout"])
def test_a_refresh_that_reloads_or_comes_late_is_no_redirect(site, sending, instruction):
    assert sent(sending, site.serve("/start", refreshing(instruction, "Scores"), "text/html")) == "Scores\n"
    assert site.asked == ["/start"]


def test_refreshes_count_against_the_limits_of_redirects(site, sending):
    site.serve("/b", "", status=302, Location="/c")
    site.serve("/c", refreshing("0; url=/a"), "text/html")
    assert "redirects more than" in complaint(sending, site.serve("/a", refreshing("0; url=/b"), "text/html"))
    assert len(site.asked) == download.MAX_REDIRECTS + 1
    assert "only http" in complaint(sending, site.serve("/file", refreshing("0; url=file:///nothing"), "text/html"))


def test_a_page_that_scripts_may_fill_says_so(site, sending):
    shell = "<body><noscript>You need to enable JavaScript.</noscript><div id=app>{}</div><script src=a.js></script>"
    for words in ("", "Loading…", "Please enable JavaScript to continue."):
        assert "drawn by scripts" in complaint(sending, site.serve("/app", shell.format(words), "text/html"))
    reading = read(sending, site.serve("/app", shell.format("Acme API"), "text/html"))
    assert (reading.attachments[0].text, [notice.code for notice in reading.notices]) == ("Acme API\n", ["scripts"])


def test_an_office_file_is_read_whole_or_not_at_all(site, sending, monkeypatch):
    mention = site.serve("/spec", word_file(paragraph("Noon")), "application/octet-stream")
    monkeypatch.setattr(download, "MAX_BYTES", 100)
    assert sent(sending, mention) == "Noon\n"
    monkeypatch.setattr(download, "MAX_DOCUMENT_BYTES", 200)
    assert "save it and mention" in complaint(sending, mention)


@pytest.mark.parametrize("by_refresh", [False, True])
@pytest.mark.parametrize("answers", [["93.184.216.34", "127.0.0.1"], ["93.184.216.34", "93.184.216.34"]])
def test_a_public_address_may_not_redirect_to_a_private_one(site, answers, by_refresh):
    """Only the resolver calls the test's own server public. In the second case it lies about the target too."""
    site.serve("/start", "", status=302, Location="/inside")
    if by_refresh:
        site.serve("/start", refreshing("0; url=/inside"), "text/html")
    remaining = iter(answers)
    with pytest.raises(DeniedError, match="which is private"):
        fetch.fetch(f"{site.url}/start", str, resolver=lambda host: [next(remaining)])
    assert site.asked == ["/start"]


def test_size_is_limited_after_decompression(site, sending):
    packed = gzip.compress(b"a line of words\n" * 1_000_000)
    reading = read(sending, site.serve("/big", packed, **{"Content-Encoding": "gzip"}))
    assert len(reading.attachments[0].text) < download.MAX_BYTES + 100 and reading.notices[0].code == "cut"


def test_time_is_limited_though_bytes_keep_coming(site, sending, monkeypatch):
    monkeypatch.setattr(download, "MAX_SECONDS", 0.5)
    assert "did not arrive within" in complaint(sending, site.serve("/slow", None))


def test_each_failure_has_its_cause(site, sending):
    assert "404 Not Found; check the address" in complaint(sending, f"@!{site.url}/missing")
    assert "from a browser" in complaint(sending, site.serve("/login", "", status=403))
    assert "image/png, not text" in complaint(sending, site.serve("/png", bytes(range(32)) * 9, "image/png"))
    assert "has no text" in complaint(sending, site.serve("/blank", "<div></div>", "text/html"))
    for typed in ("@!important", "@!file:///nothing", "@!https://"):
        assert "not a web address" in complaint(sending, typed)
    assert "cannot be fetched" in complaint(sending, "@!http://127.0.0.1:port/")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "refused" in complaint(sending, f"@!http://127.0.0.1:{deaf.getsockname()[1]}/")


def test_addresses_from_the_chat_complete(sandbox):
    scope = sandbox.scope(conversation("see @!https://a.example/x.", "And [this](https://b.example/y).", "@!"))
    assert offered(scope, "@!") == ["@!https://b.example/y", "@!https://a.example/x", "@!https://"]
    assert offered(scope, "@!a.ex") == ["@!https://a.example/x"]

import sysconfig
from pathlib import Path

import pytest

from ampersat.privacy import masks
from ampersat.privacy.secrets import find_secrets

# Made up, and put together here so that no scanner takes this file for a leak.
NOISE = "x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3Pd5Fg0JsAe2Ui7Ok"
KEY_BODY = f"-----BEGIN RSA PRIVATE KEY-----\n{NOISE}\n{NOISE}\n-----END RSA PRIVATE KEY-----"


def mask_secrets(text):
    return masks.masked(text, find_secrets(text))


@pytest.mark.parametrize(
    "text",
    [
        f"ghp_{NOISE}",
        f"sk-ant-api03-{NOISE}",
        f"Authorization: Bearer {NOISE}",
        f"postgres://app:{NOISE}@db/main",
        f'API_KEY = "{NOISE}"',
        f'{{"client_secret": "{NOISE}"}}',
        f"export DB_PASSWORD={NOISE}",
        f"  token: {NOISE}",
        f"apiKey: '{NOISE}'",
        f"İİİ AWS_SECRET_ACCESS_KEY={NOISE}",
        KEY_BODY,
        KEY_BODY.replace("\n", "\\n"),
        KEY_BODY.replace("\n", "\n+"),
        KEY_BODY.rpartition("\n")[0],
    ],
)
def test_a_secret_is_masked_once_and_lines_keep_their_numbers(text):
    masked = mask_secrets(f"before\n{text}\n. after")
    assert NOISE[:12] not in masked and masked.startswith("before\n") and masked.endswith("\n. after")
    assert masked.count("\n") == text.count("\n") + 2
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "code",
    [
        'password = request.form["password"]',
        "token = self.next_token_from_stream",
        'api_key = os.environ["OPENAI_API_KEY"]',
        'SECRET_KEY = "your-secret-key-here"',
        'password: "${DB_PASSWORD}"',
        "postgres://user:password@localhost/db",
        'class="task-list-item-checkbox-container-wide"',
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        'if line == "-----BEGIN PRIVATE KEY-----":',
    ],
)
def test_ordinary_code_passes_unmasked(code):
    assert mask_secrets(code) == code


def test_pythons_own_network_code_passes_unmasked():
    library = Path(sysconfig.get_path("stdlib"))
    names = ("token.py", "tokenize.py", "secrets.py", "getpass.py", "ssl.py", "smtplib.py", "netrc.py", "ftplib.py")
    texts = {name: (library / name).read_text("utf-8") for name in names}
    assert [name for name, text in texts.items() if mask_secrets(text) != text] == []

import base64
import json
import os
from urllib.parse import quote

import pytest

from ampersat.privacy import env_files

WORDS = "lilac-otter-lamp"


def mask(sandbox, text):
    return sandbox.scope().gate.mask(text)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (f"MAIL_PASSWORD={WORDS}", WORDS),
        (f"export db_pass='{WORDS} two' # for staging", f"{WORDS} two"),
        (f'sessionSecret = "{WORDS}#1"', f"{WORDS}#1"),
        (f"API_KEY_PROD=`{WORDS}`", WORDS),
        (f"# OLD_TOKEN={WORDS}", WORDS),
        (f"DATABASE_URL=postgres://shop:{WORDS}@db/shop", WORDS),
        ("DATABASE_URL=postgres://shop:lilac%40otter9@db/shop", "lilac@otter9"),
        ("PARTNER=x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3P", "x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3P"),
        ("DB_PASSWORD=swordfish", "swordfish"),
        ("POSTGRES_PASSWORD=Koala-Lamp-83\nCOPY=Koala-Lamp-83", "Koala-Lamp-83"),
        *((f"{name}=swordfish", "swordfish") for name in ("DBPASS", "ROOTPW", "MASTERKEY", "DB_PASS2")),
        (f"SECRET_FOR_MAIL={WORDS}", WORDS),
        ("MONGO_PASSWORD=Your-Highness-84", "Your-Highness-84"),
        ("STRIPE_SK='Zq8.Lm3!xT9#vB2$kP7'", "Zq8.Lm3!xT9#vB2$kP7"),
        ("RPC_URL=https://eth.node.test/v2/x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3P", "x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3P"),
        ('SIGNING_KEY="x7Kq2Lm9Vb4Tz8Rw1Yc6\nHn3Pd5Fg0JsAe2Ui7Ok4"', "Hn3Pd5Fg0JsAe2Ui7Ok4"),
        (f"not a line\nA='unclosed\nPASSWORD={WORDS}", WORDS),
    ],
)
def test_a_secret_value_is_masked_whatever_surrounds_it(sandbox, line, secret):
    sandbox.write({".env": f"{line}\n"})
    assert mask(sandbox, f"as{secret}failed") == "as[masked: env value]failed"


@pytest.mark.parametrize(
    "line",
    [
        "MODE=development",
        "DB_PASSWORD=postgres",
        "JWT_SECRET=change-me-please",
        "SECRET_KEY=dev-secret-key",
        "DB_NAME=webshop\nDB_PASSWORD=webshop",
        "TOKEN_URL=https://login.shop.test/token",
        "TOKEN_TTL=86400000",
        "MAX_TOKENS=128000",
        "TOKENIZER=sentencepiece",
        "SSH_KEY=/home/deploy/.ssh/id_rsa",
        "AUTH_ENABLED=whenever",
        "MODEL=Meta-Llama-3-1-8B-Instruct-Q4_K_M",
        "API_KEY=${OTHER_KEY}",
        "PASSWORD=abc",
        "JWT_PRIVATE_KEY=storage/oauth-private.key",
        "TENANT_ID=3f2b8c1d-9a4e-4b7f-8c2d-5e6f7a8b9c0d",
        "AUTH_STRATEGY=database",
        "VITE_TOKEN_KEY=accessToken",
        "AUTH_MODEL=App\\Models\\User",
        "AUTH_PASSWORD_RESET_TOKEN_TABLE=password_reset_tokens",
        "GOOGLE_APPLICATION_CREDENTIALS=service-account.json",
        "SESSION_KEY=user_id",
        "ROUTING_KEY=order-created",
        "PASSWORD_HASHER=argon2id",
        "MYSQL_ROOT_PASSWORD=wordpress",
    ],
)
def test_an_ordinary_value_is_left_alone(sandbox, line):
    sandbox.write({".env": f"{line}\n"})
    text = f"we use {line.rpartition('=')[2]} here"
    assert mask(sandbox, text) == text


@pytest.mark.parametrize(
    "spell", [lambda s: quote(s, safe=""), json.dumps, lambda s: base64.b64encode(s.encode()).decode()]
)
def test_a_secret_is_masked_as_programs_print_it(sandbox, spell):
    secret = 'lilac/ott"er@lämp'
    sandbox.write({".env": f"PASSWORD='{secret}'\n"})
    assert mask(sandbox, spell(secret)).strip('"=') == "[masked: env value]"


def test_a_secret_that_a_colour_code_splits_is_masked(sandbox):
    sandbox.write({".env": f"PASSWORD={WORDS}\n"})
    coloured = "\x1b[1mas\x1b[0m lilac-\x1b[01;31m\x1b[Kotter\x1b[m\x1b[K-lamp\x1b[0m failed"
    assert mask(sandbox, coloured) == "\x1b[1mas\x1b[0m [masked: env value]\x1b[0m failed"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", [".env.local", "apps/web/.env", "secrets/prod.env", ".envrc"])
def test_env_files_are_found_in_any_folder_and_encoding(sandbox, name, encoding):
    sandbox.commit({".gitignore": "secrets/\n.env*\n"})
    sandbox.write({name: f"PASSWORD={WORDS}\r\n# für später\r\n".encode(encoding)})
    assert WORDS not in mask(sandbox, WORDS)


@pytest.mark.parametrize("name", [".env.example", "node_modules/a/.env", "venv/lib/.env"])
def test_examples_and_the_files_of_libraries_hold_no_secrets_of_the_project(sandbox, name):
    sandbox.write({name: f"PASSWORD={WORDS}\n", "venv/pyvenv.cfg": ""})
    assert mask(sandbox, WORDS) == WORDS


def test_a_new_or_changed_env_file_counts_from_the_next_read(sandbox):
    sandbox.write({"web/a.txt": ""})
    os.utime(sandbox.root / "web", (1, 1))
    scope = sandbox.scope()
    sandbox.write({"web/.env": f"PASSWORD={WORDS}\n"})
    assert scope.with_current_gate().gate.mask(WORDS) != WORDS
    sandbox.write({"web/.env": "PASSWORD=maroon-heron-desk\n"})
    assert scope.with_current_gate().gate.mask("maroon-heron-desk") == "[masked: env value]"


def test_the_nearest_folders_are_searched_when_there_are_too_many(sandbox, monkeypatch):
    monkeypatch.setattr(env_files, "MAX_FOLDERS", 3)
    sandbox.write({"a/b/c/.env": "", "z/.env": ""})
    assert env_files.EnvFiles().under([sandbox.root]) == [sandbox.root / "z/.env"]


def test_long_names_and_values_do_not_stall_the_reading(sandbox):
    sandbox.write({".env": f"PASS{'1' * 150}x=a\nPASSWORD={'your-' * 50_000}\nTOKEN={WORDS}\n"})
    assert mask(sandbox, WORDS) == "[masked: env value]"


def test_an_env_file_that_is_a_pipe_is_not_opened(sandbox):
    os.mkfifo(sandbox.root / ".env")
    assert mask(sandbox, WORDS) == WORDS


def test_cat_of_the_env_file_and_the_users_own_words_lose_the_secret_and_keep_the_rest(sandbox):
    sandbox.write({".env": f"MODE=development\nMAIL_PASSWORD={WORDS}\n"})
    sandbox.run("run", "--", "cat", ".env")
    done = sandbox.send(f"Why is {WORDS} refused? @>last")
    assert WORDS not in sandbox.model.last and "MODE=development" in sandbox.model.last
    assert "your words: masked: env value" in done.stderr and WORDS in sandbox.read()

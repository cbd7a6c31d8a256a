import base64
import json
import random
import string
import sysconfig
import urllib.parse
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from ampersat.privacy import masks
from ampersat.privacy.secrets import find_secrets, looks_random

# Made up, and put together here so that no scanner takes this file for a leak.
NOISE = "x7Kq2Lm9Vb4Tz8Rw1Yc6Hn3Pd5Fg0JsAe2Ui7Ok"
HEX = "3fa9c07e" + "5b21d864"
TOKEN = "ghp_" + NOISE
PRIVATE = "PRIVATE" + " KEY"
KEY_BODY = f"-----BEGIN RSA {PRIVATE}-----\n{NOISE}\n{NOISE}\n-----END RSA {PRIVATE}-----"
MARGINS = ["", "+", "-", "12| ", "12\t", "conf/app.yml:12: "]

# In each of these, § is the place of the secret.
QUOTED = [
    'password = "§"',
    "DB_PASS='§'",
    'dbPassword2 := "§"',
    '{"user": "app", "password": "§", "pool": 5}',
    "db:\n  password: '§' # rotate\n  pool: 5",
    "'password' => '§',",
    'config["smtp_password"] = "§"',
    'password: str = "§"',
    'const PASSWORD: &str = "§";',
    'var password string = "§"',
    'password = SecretStr("§")',
    'password = """§"""',
    'if password == "§":',
    'connect(host="db", passwd="§")',
    'SECRET_KEY_BASE="§"',
    '#define WIFI_PASSWORD "§"',
    'psk="§"',
    '<add key="DbPassword" value="§"/>',
    '<add value="§" key="DbPassword"/>',
    '<property name="password"\n    value="§"/>',
    '<Resource username="app" password="§"/>',
    '- name: DB_PASSWORD\n  value: "§"',
    '- value: "§"\n  name: DB_PASSWORD',
    '{"name": "DB_PASSWORD", "value": "§"}',
    '{\n  "ParameterKey": "DbPassword",\n  "ParameterValue": "§"\n}',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    "define('DB_PASSWORD', '§');",
    'source.setPassword("§");',
    'props.put("password", "§");',
    'os.getenv("DB_PASSWORD", "§")',
    'env("DB_PASSWORD", default="§")',
    'process.env.DB_PASSWORD || "§"',
    'requests.get(url, auth=("deploy", "§"))',
    'new NetworkCredential("deploy", "§")',
    "tool --password '§' --verbose",
    'run(["tool", "--password", "§"])',
    "mysql -u root -p'§' shop",
    "sshpass -p '§' ssh -p 2222 host",
    "curl -u 'deploy:§' localhost",
    "curl --user deploy:'§' localhost",
    "echo '§' | docker login -u ci --password-stdin",
    'ConvertTo-SecureString "§" -AsPlainText',
    'smtp.login("deploy", "§")',
    'SMTP_PASSWORD_MAILER = "§"',
    '<Password value="§"/>',
    "CREATE USER 'app'@'%' IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
]
BARE = [
    "db:\n  password: §\n  pool: 5",
    "password: § # rotate",
    "[db]\npassword = §\nport = 1",
    "spring.datasource.password=§",
    "DB_PASSWORD=§",
    "export SMTP_PASS=§",
    "PGPASSWORD=§ psql shop",
    "ENV DB_PASSWORD §",
    "environment:\n  - MYSQL_ROOT_PASSWORD=§\n  - TZ=UTC",
    "docker run -e POSTGRES_PASSWORD=§ postgres",
    "- name: DB_PASSWORD\n  value: §\n- name: MODE",
    "password: |\n  §\npool: 5",
    "kind: Secret\nstringData:\n  anything: §\ntype: Opaque",
    "<password>§</password>",
    "<password>\n  §\n</password>",
    "<password><![CDATA[§]]></password>",
    '<entry key="db.password">§</entry>',
    "<name>db.password</name>\n<value>§</value>",
    "<key>Password</key>\n<string>§</string>",
    '"Server=db;User Id=sa;Password=§;Encrypt=true"',
    "jdbc:mysql://db/shop?user=app&password=§&ssl=true",
    "postgres://app:§@db:5432/main",
    "redis://:§@cache",
    "password: ${DB_PASSWORD:-§}",
    "machine host login deploy password §",
    "requirepass §",
    "app:§@tcp(db:3306)/shop",
    "- {name: DB_PASSWORD, value: §}",
    "- name: DB_PASSWORD\n  # rotate\n  value: §",
    "curl -sS -X POST \\\n  -u deploy:§ localhost",
    "mysqldump -uroot -p§ shop",
    "tool --password § --verbose",
    "tool --db-password=§ --verbose",
    "java -Ddb.password=§ -jar app.jar",
    "docker login -u ci -p § registry",
    "redis-cli -h cache -a § ping",
    "sqlcmd -S db -U sa -P § -Q x",
    "ldapsearch -D cn=admin -w § -b dc=a",
    "htpasswd -bc .htpasswd deploy §",
    "openssl rsa -passin pass:§ -in a.pem",
    "keytool -storepass § -list",
]
PASSWORDS = ["Tq4v$N8mR?" + "z2KpW6", "Winter" + "2031!", "h0rse#" + "B@ttery", "otter" + "42", "!k3^Zp*" + "9w+Lq"]
KEYS = [
    'API_KEY_PROD = "§"',
    "apiKey: '§'",
    "  token: §",
    "api_key:\n  §",
    "İİİ AWS_SECRET_ACCESS_KEY=§",
    '{"client_secret": "§"}',
    'STRIPE_KEY = "§"',
    'SECRET_KEY = (\n    "§"\n)',
    'os.getenv("X_TOKEN", "§")',
    "//registry.npmjs.org/:_authToken=§",
    "tool --token=§ run",
    "aws configure set aws_secret_access_key §",
    "Authorization: Bearer §",
    'headers = {"Authorization": "Token §"}',
    "curl -H 'X-Api-Key: §' localhost",
    "curl -u §: localhost",
    "Cookie: theme=dark; sessionid=§",
    "https://§@git.internal/a.git",
    "https://store.internal/a?sv=1&sig=§&se=2",
    "GET /a?access_token=§&page=2",
    "data:\n  anything: §\nkind: Secret",
    '{"kind": "Secret", "data": {"anything": "§"}}',
    "BUNDLE_GEMS__INTERNAL: deploy:§",
]


def mask_secrets(text):
    return masks.masked(text, find_secrets(text))


def outline(text):
    """The masked text, with § for each mask."""
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked
    return masks.MASK.sub("§", masked)


def assert_masked_exactly(place, secret):
    for margin in MARGINS:
        lines = "\n".join(margin + line for line in ["before", *place.split("\n"), "after"])
        expected = f'<file path="a" lines="1-9">\n{lines}\n</file>'
        assert outline(expected.replace("§", secret)) == expected
    assert outline(place.replace("§", secret)) == place
    windows = f"{place}\n".replace("\n", "\r\n")
    assert outline(windows.replace("§", secret)) == windows


@pytest.mark.parametrize("place", QUOTED + BARE)
def test_a_password_is_masked_whole_and_nothing_around_it_is(place):
    for password in PASSWORDS:
        assert_masked_exactly(place, password)


@pytest.mark.parametrize("place", QUOTED)
def test_a_quoted_password_may_have_spaces_and_any_punctuation(place):
    assert_masked_exactly(place, "Tq4v N8m;R, (z2K&pW6")


@pytest.mark.parametrize("place", KEYS)
def test_a_generated_value_of_a_secret_name_is_masked(place):
    assert_masked_exactly(place, NOISE)
    assert_masked_exactly(place, HEX * 2)


@pytest.mark.parametrize(
    ("place", "password"),
    [
        ("POSTGRES_PASSWORD: §", "marmalade"),
        ('password = "§"', "purple-otter-lamp"),
        ('passphrase = "§"', "purple otter lamp post"),
        ("password: §", "Tq4v N8mR z2Kp"),
        ('password = "§"', 'Tq4v\\"N8mR'),
        ("password: '§'", "Tq4v''N8mR"),
        ('password = "§"', "Grüße" + "2031!"),
        ("mysql://app:§@db/shop", "Tq4v@N8/m#R"),
        ("Authorization: Basic §", base64.b64encode(b"bob:lamp").decode()),
        ("token: §", NOISE * 20),
    ],
)
def test_an_unusual_password_is_masked_whole(place, password):
    assert_masked_exactly(place, password)


@pytest.mark.parametrize("place", ['password = "§"', "password: §", "DB_PASSWORD=§", "tool --password '§'"])
def test_nearly_all_generated_passwords_are_masked_whole(place):
    chance, alphabet = random.Random(1), string.ascii_letters + string.digits + "!#$%&()*+,-./:;<=>?@[]^_{|}~"
    passwords = ["".join(chance.choices(alphabet, k=chance.randint(12, 32))) for _ in range(300)]
    shown = [each for each in passwords if outline(place.replace("§", each)).rstrip(",;)]}") != place]
    assert len(shown) <= 6


@pytest.mark.parametrize(
    ("kind", "token"),
    [
        ("GitHub token", TOKEN),
        ("GitLab token", "glrt-" + NOISE[:9] + "_" + NOISE[:10]),
        ("AWS key", "AKIA" + NOISE[:16].upper()),
        ("API key", "sk-ant-" + f"api03-{NOISE}"),
        ("API token", "pplx-" + NOISE),
        ("API token", "tskey-" + f"auth-{NOISE}"),
        ("Stripe key", "rk_live_" + NOISE),
        ("Slack token", "xoxb-" + f"1234567890-{NOISE}"),
        ("Google key", "AIza" + NOISE[:35]),
        ("Telegram token", "7098765432:" + f"AA{NOISE[:33]}"),
        ("Discord token", "MT" + f"{NOISE[:24]}.{NOISE[:6]}.{NOISE[:38]}"),
        ("Azure secret", "k2R8Q~" + f"{NOISE[:15]}.{NOISE[:18]}"),
        ("Docker token", "dckr_pat_" + NOISE[:27]),
        ("DigitalOcean token", "dop_v1_" + HEX * 4),
        ("Shopify token", "shpat_" + HEX * 2),
        ("Twilio key", "SK" + HEX * 2),
        ("Mailchimp key", HEX * 2 + "-us7"),
        ("Vault token", "hvs." + NOISE),
        ("Terraform token", f"{NOISE[:14]}.atlasv1." + NOISE * 2),
        ("JWT", f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}"),
        ("private key", base64.b64encode(KEY_BODY.encode()).decode()),
    ],
)
def test_a_token_is_masked_by_its_form_and_named_after_its_service(kind, token):
    for place in ("§", 'Client("§")', "token = '§'", "It was §."):
        assert mask_secrets(place.replace("§", token)) == place.replace("§", f"[masked: {kind}]")


@pytest.mark.parametrize(
    "before",
    [r"\n", r"\t", r"\\n", r"\u001b[32m", r"\033[0m", r"\x1b[1;31m", r"\e[1m", "^[[32m", "%3D", "%20", "%253D"],
)
def test_a_token_or_a_name_after_a_written_escape_is_masked(before):
    assert_masked_exactly(f"using{before}§ now", TOKEN)
    assert_masked_exactly(f"using{before}password=§", PASSWORDS[0])


@pytest.mark.parametrize(
    "encode",
    [
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        urllib.parse.quote,
        lambda text: escape(text, {'"': "&quot;"}),
    ],
)
@pytest.mark.parametrize(
    "place", ['{"password": "§", "pool": 5}', "A=1\nDB_PASSWORD=§\nB=2", "- name: API_TOKEN\n  value: §\n- name: B"]
)
def test_a_secret_inside_encoded_text_is_masked(place, encode):
    assert outline(encode(place.replace("§", PASSWORDS[0]))) == encode(place.replace("§", "HERE")).replace("HERE", "§")


@pytest.mark.parametrize(
    "key",
    [
        KEY_BODY,
        KEY_BODY.replace("\n", "\\n"),
        KEY_BODY.replace("\n", "\n+"),
        KEY_BODY.replace("RSA " + PRIVATE, f"PGP {PRIVATE} BLOCK"),
        *(KEY_BODY.rpartition("\n")[0].replace("\n", f"\n{margin}") for margin in MARGINS),
        KEY_BODY.rpartition("\n")[0].replace("\n", f"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{HEX}\n\n", 1),
        f"Private-Lines: 2\n{NOISE}\n{NOISE}\nPrivate-MAC: 00",
    ],
)
def test_a_private_key_is_masked_once_and_lines_keep_their_numbers(key):
    masked = outline(f"before\n{key}\n. after")
    assert NOISE[:12] not in masked and masked.startswith("before\n") and masked.endswith("\n. after")
    assert masked.count("§") == 1 and masked.count("\n") == key.count("\n") + 2


def test_only_the_data_of_a_kubernetes_secret_is_masked():
    manifest = "kind: ConfigMap\ndata:\n  a: bGFtcA==\n---\nkind: Secret\nmetadata:\n  name: shop\ndata:\n  a: §\n"
    assert_masked_exactly(manifest + "---\ndata:\n  a: bGFtcA==\nkind: ConfigMap", "b3R0ZXI=")


@pytest.mark.parametrize(
    "code",
    [
        'password = request.form["password"]',
        "const password = form.password2!;",
        "login(password=password1, user=user2)",
        "password = hashed",
        "password: string;",
        "password: str",
        "  password: newPassword,",
        "save({\n  user,\n  password: hashed\n})",
        "  password: Optional[str] = None",
        "private_key: Ed25519PrivateKey,",
        "password = b64decode(raw)",
        "PASSWORD=$(cat /run/secrets/db)",
        "DB_PASSWORD=$DB_PASS",
        "password: *shared",
        "password: !Ref DbPassword",
        "token = self.next_token_from_stream",
        'api_key = os.environ["OPENAI_API_KEY"]',
        'url = "?password=" + quoted + "&v=1"',
        'getpass("Password: ") or fail("none1")',
        'SECRET_KEY = "your-secret-key-here"',
        'password: "${DB_PASSWORD}"',
        "password: '{{ vault_db }}'",
        "password: ${{ secrets.DB }}",
        "password: [masked: password]",
        '"[masked: API key]": "v2x9k4m7q1z8"',
        'PASSWORD_FILE = "/run/secrets/db1"',
        "PASSWORD_MIN_LENGTH = 12345",
        'RESET_PASSWORD = "auth/resetPassword"',
        'fields = ("password1", "password2")',
        '"password": "Contraseña"',
        '"password": "Passwort"',
        '"password": "mot de passe"',
        "password: wachtwoord",
        '"password": "密码至少8个字符"',
        '"password": "auth.login.password2"',
        '"password": "Must be at least 8 characters"',
        '"forgotPassword": "Vergessen?"',
        't("password", "Kennwort")',
        "<password>${env.DB_PASSWORD}</password>",
        '<label for="password">Passwort:</label>',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-v2\n      key: password",
        "- name: MODE\n  value: blue42x7\n- name: DB_PASSWORD\n  valueFrom: {}",
        ".icon-secret:before{content:1}",
        '"minipass": "^7.1.3"',
        "postgres://user:password@localhost/db",
        "http://localhost:8080/users/a@b.org",
        "mkdir -p build2/out && docker run -p 8080:80 -u 1000:1000 app",
        "mysql -u root -p shop",
        'curl -u "$USER:$TOKEN" localhost',
        "Use --password to give one.",
        "--- PASS: TestParse/case12 (0.01s)",
        "if user.password==hash1(raw):",
        "auth_source: Sikkerhedsmetoder",
        'class="task-list-item-checkbox-container-wide"',
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        f'cache_key = "{HEX * 2}"',
        f'public_key = "{NOISE}"',
        f'if line == "-----BEGIN {PRIVATE}-----":',
        "'password' => 'hashed',",
        "'password' => 'required|min:8|confirmed',",
    ],
)
def test_ordinary_code_and_translations_pass_unmasked(code):
    assert mask_secrets(code) == code


def test_pythons_own_network_code_passes_unmasked():
    library = Path(sysconfig.get_path("stdlib"))
    names = ("token.py", "tokenize.py", "secrets.py", "getpass.py", "ssl.py", "smtplib.py", "netrc.py", "ftplib.py")
    texts = {name: (library / name).read_text("utf-8") for name in names}
    assert [name for name, text in texts.items() if mask_secrets(text) != text] == []


def test_masking_any_mixture_twice_changes_nothing():
    chance = random.Random(2)
    for _ in range(500):
        places = chance.choices(QUOTED + BARE + KEYS, k=3)
        parts = [place.replace("§", chance.choice([*PASSWORDS, NOISE, TOKEN, "$X"])) for place in places]
        outline(chance.choice(["\n", " ", "\\n", ", "]).join(parts))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (NOISE, True),
        (HEX * 2, True),
        ("development", False),
        ("Ed25519PrivateKeyTypes", False),
        (f"your-{NOISE}", False),
    ],
)
def test_only_a_generated_value_looks_random(value, expected):
    assert looks_random(value) is expected

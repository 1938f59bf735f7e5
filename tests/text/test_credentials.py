"""The samples are made up, and put together here so that no scanner takes this file for a leak."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtrove.screening.secrets import find, masked

RANDOM = "q7Zp2LmX9cVb4NkR8tYw3HsD"
HEX = "0f1e2d3c4b5a6978" * 2
UUID = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"

PASSWORD_PLACES = [
    "DB_PASSWORD=@@",
    "export PGPASSWORD='@@' && psql",
    "docker run -e MYSQL_ROOT_PASSWORD=@@ mysql",
    "SMTP_PASS=@@\r\nSMTP_PORT=25",
    "Set `DB_PASSWORD_PROD=@@` first.",
    "db:\n  password: @@\n  port: 5432",
    "db:\n  password: '@@'  # rotated in May",
    "- name: DB_PASSWORD\n  value: @@",
    "spring.datasource.password=@@",
    "[client]\npassword = @@\n",
    '{"user": "app", "password": "@@"}',
    "connect(user='app', password='@@')",
    "'password' => '@@',",
    'dbPassword := "@@"',
    'password: str = "@@"',
    'os.environ["DB_PASSWORD"] = "@@"',
    "<password>@@</password>",
    "Server=db;User Id=app;Password=@@;Initial Catalog=shop",
    "Driver={SQL};Uid=app;Pwd=@@;",
    "host=db password=@@ dbname=shop",
    "jdbc:postgresql://db/shop?user=app&password=@@&ssl=true",
    "login --password=@@",
    "curl -s -u app:@@ https://example.com",
    "mysql -u root -p@@ shop",
    "CREATE USER app WITH PASSWORD '@@';",
]
LOOSE_PLACES = [
    "login --password @@ --verbose",
    "ENV DB_PASSWORD @@",
    "define('DB_PASSWORD', '@@');",
    "User: ada, password: @@, and then log in.",
    "**Password:** @@",
]
TOKEN_PLACES = [
    "JWT_SECRET=@@",
    "SECRET_KEY_BASE=@@",
    "MAPS_KEY=@@",
    "CI_JOB_TOKEN=@@",
    "token: @@",
    '"api_key": "@@"',
    "const clientSecret = '@@';",
    "X-Api-Key: @@",
    "Authorization: Bearer @@",
    "authorization: Basic @@",
    "Authorization: @@",
    'curl -H "Authorization: Token @@" https://example.com',
    "{'Authorization': 'Bearer @@'}",
    "Cookie: theme=dark; sessionid=@@; lang=en",
    "https://example.com/v1?access_token=@@&page=2",
    "//registry.example.com/:_authToken=@@",
    "deploy --token @@",
    "My API key is @@.",
    "密钥 token=@@。",
]
CASES = [
    *((place, value) for place in PASSWORD_PLACES for value in ("sunshine", "hunter2", RANDOM)),
    *((place, "p@ss!W0rd#x") for place in PASSWORD_PLACES),
    *((place, value) for place in LOOSE_PLACES for value in ("hunter2", RANDOM)),
    *((place, value) for place in TOKEN_PLACES for value in (RANDOM, HEX, UUID, f"{RANDOM}+/==")),
    ('PASSPHRASE="@@"', "correct horse battery staple"),
    ("DB_PASSWORD=@@", "moose-enter-violet-sample-kiln"),
    ("DB_PASSWORD=@@", "123456"),
    ("APP_KEY=@@", f"base64:{RANDOM}="),
    ("Send Authorization: Basic @@ with it.", "YWRhOmdvbGQ"),
    ("token: @@", "qzplmxcvbnkrtywhsdfgjaeu"),
    ("DB_PASSWORD=@@", "a;b&c,d(e9"),
    ("DB_PASSWORD=@@", "MyPassword123!"),
    ("DB_PASSWORD=@@", "pässwört"),
    ("JWT_SECRET=@@", "keyboard-cat-on-a-mat"),
    ("API_TOKEN=@@", RANDOM * 100),
    ("My password is @@, I think.", "Tr0ub4dor"),
    ("my password is @@", "hunter2"),
    ("Our wifi password is now @@ and it works.", "246810"),
    ("The password for the staging database is @@.", "Xk29!pqz"),
    ("User: ada\nPassword: @@", "Sunshine"),
    ("Authorization: Basic @@", "dXNlcjpwYXNz"),
]

ORDINARY = [
    "max_tokens=4096 PASSWORD_MIN_LENGTH=12 TOKEN_TTL=3600 MAX_TOKEN=100000",
    "REQUIRE_PASSWORD=true\nDB_PASSWORD=\nDB_USER=application1",
    "DB_PASSWORD_FILE=/run/secrets/db PWD=/home/ada PRIVATE_KEY=certs/server.pem",
    "token_type: bearer\ntokenizer: cl100k_base\nsecretName: shop-tls-2024",
    'eos_token="<|endoftext|>", secrets="mask", primary_key="order_id"',
    f"key={HEX} cache_key={HEX} PUBLIC_KEY={RANDOM} next_page_token={RANDOM}",
    f"password_hash={HEX} password: $2b$12${RANDOM} password=sha256:{HEX}",
    'password = os.environ["DB_PASSWORD"]',
    "API_KEY=os.getenv('KEY') apiKey: process.env.API_KEY, secret = settings.oauth2_secret",
    "DB_PASSWORD=${DB_PASSWORD} TOKEN=$CI_TOKEN SECRET=$(cat file) PASSWORD=%PASSWORD%",
    "password: ${DB_PASSWORD:?missing1}\ntoken: ${{ secrets.TOKEN }}\npassword: '{{ vault_pw }}'",
    "password: !vault |\npassword: *shared\npassword: op://shop/db/password",
    "API_KEY=<your key> API_KEY=your-api-key-here DB_PASSWORD=changeme PASSWORD=********",
    "API_KEY=sk-... API_KEY=xxxxxxxxxxxx API_KEY=YOUR_API_KEY PASSWORD=[REDACTED]",
    "Authorization: Bearer <token>, Authorization: Bearer $TOKEN, Authorization: Bearer TOKEN",
    "def login(password: str, token: Optional[str] = None):",
    "password: string;\nself.password = password\nconnect(password=pw, api_key=key2)",
    "password = form.cleaned_data['password1']\nif password == other1: pass",
    'password = input("Password: ") + input("Again: ")',
    'url = "?password=" + quoted + "&user=" + name',
    '{"password": "Enter your password", "fields": ["password", "address1"]}',
    "The password is stored in the vault. The token is valid for 3600 seconds.",
    "The password is SHA256-hashed. Password: at least 12 characters. Password: 8-20 letters.",
    "The secret: patience. Her secret is cardamom. Key: C major. Boarding pass: 14C",
    "My password is weak. My password is 1000 times better. The password for it is lost.",
    "Password: Required\nPassword: see the vault\nToken: Expired",
    "PASS=1234 FAIL=0, with Authorization: Basic credentials",
    "Bearer authentication is used, and the bearer of bad news left.",
    "Use --password to give it, or --password-stdin. Run mysql -u root -p shop.",
    "password:policy token:budget-2024 Last changed password: 2024-05-01",
]


@pytest.mark.parametrize(("place", "value"), CASES)
def test_only_the_value_is_masked_in_text_and_in_json(place, value):
    text = place.replace("@@", value)
    (secret,) = find(text)
    expected = place.replace("@@", f"[masked {secret.kind}]")
    assert masked(text) == expected == masked(expected)
    assert value not in json.loads(masked(json.dumps(text, ensure_ascii=False)))


@pytest.mark.parametrize("text", ORDINARY)
def test_settings_references_placeholders_and_prose_stay(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    ("label", "value", "expected"),
    [
        ("password", 'it\'s "mine" 2', "[masked password]"),
        ("apiKey", RANDOM, "[masked key]"),
        ("Authorization", "Basic YWRhOmh1bnRlcjI=", "Basic [masked secret]"),
        ("token", "ETH", "ETH"),
        ("key", HEX, HEX),
        ("password_hint", "pet2", "pet2"),
        ("api_key", "${KEY}", "${KEY}"),
    ],
)
def test_a_value_is_read_with_the_key_that_it_stands_under(label, value, expected):
    assert masked(value, find(value, label=label)) == expected


PIECES = ["password", "API_KEY", "token", "Authorization", "Bearer ", "=", ": ", " ", "\n", '"']
PIECES += ["'", ";", "&", ",", "hunter2", "word", RANDOM, f"ghp_{HEX}", "a://b:c@d", "--", "."]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_twice_is_masking_once(text):
    assert masked(masked(text)) == masked(text)

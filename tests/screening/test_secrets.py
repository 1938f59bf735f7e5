"""The samples are put together here, so that no scanner takes this file for a leak."""

import json

import pytest

from memtrove.screening.secrets import find, masked

RANDOM = "q7Zp2LmX9cVb4NkR8tYw3HsD6fGj5AeU" * 4
HEX = "0f1e2d3c4b5a6978" * 4
KEY_LINES = "\n".join([RANDOM[:64], RANDOM[3:67], "Zg=="])
SECRETS = [
    ("Anthropic key", f"sk-ant-api03-{RANDOM[:40]}-x_{RANDOM[:50]}"),
    ("API key", f"sk-{RANDOM[:48]}"),
    ("API key", "sk-proj-" + "Ab3_x9-Qz" * 12),
    ("API key", f"sk-or-v1-{HEX}"),
    ("AWS key", "AKIA" + RANDOM[:16].upper()),
    ("GitHub token", f"ghp_{RANDOM[:36]}"),
    ("GitHub token", f"github_pat_{RANDOM[:22]}_{RANDOM[:59]}"),
    ("GitLab token", f"glpat-{RANDOM[:20]}"),
    ("Google key", f"AIza{RANDOM[:35]}"),
    ("Hugging Face token", f"hf_{RANDOM[:34]}"),
    ("JWT", f"eyJ{RANDOM[:17]}.eyJ{RANDOM[:30]}.{RANDOM[:40]}-_a"),
    ("npm token", f"npm_{RANDOM[:36]}"),
    ("PyPI token", f"pypi-AgE{RANDOM[:90]}"),
    ("SendGrid key", f"SG.{RANDOM[:22]}.{RANDOM[:43]}"),
    ("Slack token", f"xoxb-{'1' * 12}-{'2' * 12}-{RANDOM[:24]}"),
    ("Stripe key", f"sk_live_{RANDOM[:24]}"),
    ("Telegram token", f"123456789:AA{RANDOM[:33]}"),
    *(
        ("private key", f"-----BEGIN {label}-----\n{head}{KEY_LINES}\n-----END {label}-----")
        for label, head in [
            ("PRIVATE KEY", ""),
            ("OPENSSH PRIVATE KEY", ""),
            ("RSA PRIVATE KEY", f"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{HEX[:32]}\n\n"),
            ("PGP PRIVATE KEY BLOCK", "\n"),
        ]
    ),
]


@pytest.mark.parametrize(("kind", "secret"), SECRETS, ids=[kind for kind, _ in SECRETS])
@pytest.mark.parametrize("around", ["{}", "Use {}.", "KEY='{}'\r\nnext", "a\n{}\nb", "密钥是{}。"])
def test_a_secret_is_masked_whole_in_text_and_in_json(kind, secret, around):
    text, expected = around.format(secret), around.format(f"[masked {kind}]")
    assert masked(text) == expected == masked(expected)
    assert json.loads(masked(json.dumps(text, ensure_ascii=False))) == expected


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/shop", "hunter2"),
        ("redis://:{}@cache, ask ops@example.com", "p@ss:w0rd"),
        ("amqp://app@corp:{}@queue/", "ab/cd+ef=="),
        ("https://app:{}@example.com", "1234"),
        ("aws_secret_access_key = {}", RANDOM[:38] + "/+"),
        ('"SecretAccessKey": "{}"', RANDOM[:40]),
        ("AccountName=shop;AccountKey={};", RANDOM[:86] + "=="),
        ("https://hooks.slack.com/services/{}", f"T0123ABCD/B0123ABCD/{RANDOM[:24]}"),
        ("{}\nand then it failed", f"-----BEGIN EC PRIVATE KEY-----\n{RANDOM[:64]}"),
    ],
)
def test_only_the_secret_part_is_found(text, secret):
    text = text.format(secret)
    assert [text[each.start : each.end] for each in find(text)] == [secret]


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed in {HEX[:40]}, image sha256:{HEX}",
        "Order 3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        "git@github.com:acme/shop.git and ssh://git@github.com:22/acme/shop",
        "http://localhost:5173/@vite/client https://example.com:8443/u/ann@example.com",
        "postgres://app:${DB_PASSWORD}@db postgres://app:$PASS@db postgres://app:<password>@db",
        "postgres://app:***@db postgres://app:{password}@db",
        f"oci://python:3.12@sha256:{HEX}",
        "The branch sk-1432-move-the-billing-service-to-the-new-cluster",
        f"task-{HEX[:32]} and disk-{HEX[:40]}",
        "Call hf_hub_download, and set npm_config_registry.",
        "A key starts with -----BEGIN PRIVATE KEY----- and so on.",
        f"-----BEGIN PUBLIC KEY-----\n{KEY_LINES}\n-----END PUBLIC KEY-----",
    ],
)
def test_what_only_looks_random_stays(text):
    assert masked(text) == text

import runpy
from pathlib import Path

import pytest
from starlette.testclient import TestClient

EXAMPLE = Path(__file__).parents[1] / "examples" / "chat_service.py"
ADA, BOB = ({"Authorization": f"Bearer {name}-token"} for name in ("ada", "bob"))


def say(client, who, thread, text):
    body = [{"role": "user", "content": text}]
    return client.post(f"/chats/{thread}", headers=who, json=body).text


def remembered(client, who):
    return [memory["content"] for memory in client.get("/memories", headers=who).json()]


@pytest.mark.parametrize("embedder", [None, pytest.param("auto", marks=pytest.mark.model)])
def test_the_chat_service_remembers_each_user_until_they_delete(shared_location, embedder):
    app = runpy.run_path(str(EXAMPLE))["create_app"](shared_location, embedder)
    with TestClient(app) as client:
        assert say(client, ADA, "monday", "I live in Leeds.") == "Tell me more."
        assert say(client, BOB, "monday", "I live in Oslo.") == "Tell me more."
        assert client.get("/memories").status_code == 401
        for body in b'[{"content": "?"}]', b'{"role": "user", "content": "Hi"}', b"[", b"\xff":
            assert client.post("/chats/a", headers=ADA, content=body).status_code == 400

    with TestClient(app) as client:
        assert "The user lives in Leeds." in remembered(client, ADA)
        assert say(client, ADA, "tuesday", "Where do I live?") == "Your home is Leeds."
        assert say(client, BOB, "tuesday", "Where do I live?") == "Your home is Oslo."

        client.delete("/chats/monday", headers=ADA)
        assert remembered(client, ADA) == ["Your home is Leeds.", "Where do I live?"]
        client.delete("/account", headers=ADA)
        assert remembered(client, ADA) == []
        assert len(remembered(client, BOB)) == 5

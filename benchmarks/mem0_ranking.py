"""mem0's hits without its LLM. It runs in the peers' environment, from JSON to JSON.

The input has the `texts`, the `questions`, the `vectors` of both, and the `limit`. The output has
for each question the indexes of the texts that were found.
"""

import json
import os
import sys
import tempfile
from types import SimpleNamespace
from unittest import mock


def rankings(given, folder):
    os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory

    vectors = given["vectors"]
    embedder = SimpleNamespace(embed=lambda text, memory_action=None: vectors[text])
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": len(vectors[given["texts"][0]])}
    with (
        mock.patch("mem0.memory.main.LlmFactory.create", return_value=None),
        mock.patch("mem0.memory.main.EmbedderFactory.create", return_value=embedder),
    ):
        memory = Memory.from_config({"vector_store": {"provider": "qdrant", "config": store}})
    for index, text in enumerate(given["texts"]):
        memory.add(text, user_id="u", metadata={"index": index}, infer=False)
    for question in given["questions"]:
        found = memory.search(question, top_k=given["limit"], filters={"user_id": "u"})
        yield [hit["metadata"]["index"] for hit in found["results"]]
    memory.vector_store.client.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(list(rankings(json.load(sys.stdin), scratch))))

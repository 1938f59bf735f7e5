"""Runs the plugin that `setup` wrote. `nox -s clients` runs it in OpenCode itself."""

import json
import shutil
import subprocess

import pytest

NODE = shutil.which("node")
DRIVER = """
import { Memtrove } from "./plugin.mjs";

const get = async ({ path }) => ({ data: { parentID: path.id === "child" ? "main" : undefined } });
const hooks = await Memtrove({ client: { session: { get } }, directory: process.argv[2] });
const ask = async (sessionID, text) => {
  const parts = [{ id: "prt_1", type: "text", text }];
  await hooks["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts });
  return parts[1]?.text ?? "";
};
const finish = async (type, text) => {
  await hooks["experimental.text.complete"]({ sessionID: "main" }, { text });
  hooks.event({ event: { type, properties: { sessionID: "main" } } });
};

const first = await ask("main", "Hello there"), child = await ask("child", "Look around");
const file = { output: "" }, args = { filePath: "vat.py" };
await hooks["tool.execute.after"]({ tool: "read", sessionID: "main", args }, file);
await finish("session.compacted", "The summary");
const compacted = await ask("main", "Carry on");
await finish("session.idle", "The answer");
await hooks.dispose();
console.log(JSON.stringify({ first, child, file: file.output, compacted }));
"""


@pytest.mark.skipif(not NODE, reason="the plugin needs Node.js")
def test_the_plugin_hands_each_event_to_the_hook(run, inside, home, shop):
    run("setup", "opencode", "--capture", "--yes")
    code = (home / ".config/opencode/plugins/memtrove.js").read_text()
    patient = code.replace(" --capture", " --capture --timeout 120").replace(": 15", ": 150")
    (home / "plugin.mjs").write_text(patient)
    (home / "driver.mjs").write_text(DRIVER)
    (shop / "vat.py").touch()
    inside(shop, "add", "Never push to main", "--type", "directive")
    inside(shop, "add", "Rates in vat.py are per mille")

    given = json.loads(subprocess.check_output([NODE, "driver.mjs", shop]))

    assert [name for name, text in given.items() if "Never push" in text] == ["first", "compacted"]
    assert "per mille" in given["file"]
    assert {(each["author"], each["content"]) for each in inside(shop, "list", "--captured")} == {
        ("user", "Hello there"),
        ("compaction", "The summary"),
        ("user", "Carry on"),
        ("assistant", "The answer"),
    }

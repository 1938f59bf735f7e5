// Written by `memtrove setup opencode`, which replaces this file whole.
// OpenCode runs no commands at its events, so this plugin hands them to `memtrove hook`.
import { exec } from "node:child_process";

const settings = {};

export const Memtrove = async ({ client, directory }) => {
  const answers = new Map();
  const pending = new Set();

  // Resolves to the context for the model, or to "". It never fails.
  const send = (name, session, fields = {}) => {
    const call = (async () => {
      const hook = settings.hooks[name]?.[0];
      const isSubagent = (await client.session.get({ path: { id: session } })).data?.parentID;
      if (!hook || isSubagent) return "";
      const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields };
      const output = await new Promise((resolve) => {
        const options = { cwd: directory, timeout: hook.timeout * 1000, windowsHide: true };
        const child = exec(hook.command, options, (_, stdout) => resolve(stdout));
        child.stdin.on("error", () => {}).end(JSON.stringify(event));
      });
      return JSON.parse(output).hookSpecificOutput.additionalContext;
    })().catch(() => "");
    pending.add(call);
    return call.finally(() => pending.delete(call));
  };

  const takeAnswer = (session) => {
    const answer = answers.get(session);
    answers.delete(session);
    return answer;
  };

  return {
    // A session is briefed with its first prompt.
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      await Promise.all(pending);
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await send("UserPromptSubmit", sessionID, { prompt });
      const id = `${parts.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    // Nothing can be added before a tool runs, but a file is read before it is edited.
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!["read", "edit", "write", "apply_patch"].includes(tool)) return;
      const tool_input = { filePath: args.filePath, patch: args.patchText };
      const text = await send("PreToolUse", sessionID, { tool_name: "edit", tool_input });
      if (text) result.output += `\n\n${text}`;
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      answers.set(sessionID, text);
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID;
      if (type === "session.compacted") {
        const compact_summary = takeAnswer(session);
        await Promise.all([send("PreCompact", session), send("PostCompact", session, { compact_summary })]);
      } else if (type === "session.idle" && answers.has(session)) {
        await send("Stop", session, { last_assistant_message: takeAnswer(session) });
      }
    },
    dispose: async () => {
      await Promise.all(pending);
    },
  };
};

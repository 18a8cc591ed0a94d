// Written by `task-db setup`, which replaces or removes this file. Delete this line to keep your edits.
// opencode has no start hook, so this runs task-db's once a session and adds the brief to the system prompt.
import { execFile } from "node:child_process";

const command = [];

export const TaskDbBrief = async ({ directory }) => {
  // A session keeps its brief, since a system prompt that changes can't be cached.
  const briefs = new Map();

  const read = () =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 10000 };
      const hook = execFile(command[0], command.slice(1), options, (error, text) => resolve(error ? "" : text.trim()));
      hook.stdin?.on("error", () => {});
      hook.stdin?.end(JSON.stringify({ cwd: directory }));
    });

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!briefs.has(sessionID)) briefs.set(sessionID, read());
      const brief = await briefs.get(sessionID);
      // The user and the project may each have this plugin.
      if (brief && !system.includes(brief)) system.push(brief);
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefs.delete(event.properties.sessionID);
    },
  };
};

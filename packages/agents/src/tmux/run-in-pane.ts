import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { AgentError, onAbort, systemClock } from "@halyard/core";
import type { AgentBackend } from "../backend.js";
import { type Pane, Panes } from "./panes.js";
import type { TmuxOptions } from "./tmux-backend.js";
import { type FromPane, messagesFrom, send } from "./wire.js";

const START_CHECK_MS = 500;
const ABORT_GRACE_MS = 10_000;

export function paneBackend({
  module,
  execArgv = [],
  session,
  socketPath,
}: TmuxOptions & { session: string }): AgentBackend {
  const panes = new Panes(socketPath, session);
  const moduleUrl = String(module).startsWith("file:") ? String(module) : pathToFileURL(String(module)).href;
  const program = new URL(import.meta.url.endsWith(".ts") ? "./pane.ts" : "./tmux-pane.js", import.meta.url);
  const command = [process.execPath, ...execArgv, fileURLToPath(program)];

  return {
    async run(request, { signal, onEvent, parent }) {
      const { pane, socket } = await connectedPane(panes, command);
      send(socket, { type: "run", moduleUrl, request, processEnv: process.env, sessionEnv: parent.env });
      let cancelTimer = (): void => {};
      const stopListening = onAbort(signal, () => {
        send(socket, { type: "abort" });
        // The tmux server is the pane's parent, so a child that does not stop in time would outlive this process.
        cancelTimer = systemClock.setTimer(ABORT_GRACE_MS, () => kill(pane));
      });
      try {
        for await (const message of messagesFrom<FromPane>(socket)) {
          if (message.type === "event") onEvent(message.event);
          else if (message.type === "ended") return message.summary;
          else throw failed(`The pane could not run ${moduleUrl}: ${message.message}`);
        }
        throw failed("The agent's pane died before the agent had ended.");
      } finally {
        stopListening();
        cancelTimer();
        socket.destroy();
      }
    },
  };
}

async function connectedPane(panes: Panes, command: readonly string[]): Promise<{ pane: Pane; socket: Socket }> {
  // Only this user can enter the folder.
  const folder = await mkdtemp(join(tmpdir(), "halyard-pane-"));
  const path = join(folder, "socket");
  const server = createServer();
  try {
    await once(server.listen(path), "listening");
    const connected = new Promise<Socket>((resolve) => server.once("connection", resolve));
    const pane = await panes.open([...command, path]);
    do {
      const socket = await Promise.race([connected, sleep(START_CHECK_MS, undefined, { ref: false })]);
      if (socket) return { pane, socket };
    } while (await panes.isAlive(pane));
    throw failed(`The pane's process ended as it started. Its command was: ${command.join(" ")}`);
  } finally {
    server.close();
    await rm(folder, { recursive: true, force: true });
  }
}

function kill({ pid }: Pane): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

function failed(message: string): AgentError {
  return new AgentError("backend_failed", message);
}

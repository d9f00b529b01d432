import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { AgentEvent, Env, RunSummary } from "@halyard/core";
import type { ChildRequest } from "../backend.js";

// A parent and its pane talk over a private socket, so that no prompt or key shows in a command line.

export interface Assignment {
  readonly type: "run";
  readonly moduleUrl: string;
  readonly request: ChildRequest;
  readonly processEnv: NodeJS.ProcessEnv;
  readonly sessionEnv: Env;
}

export type ToPane = Assignment | { readonly type: "abort" };

export type FromPane =
  | { readonly type: "event"; readonly event: AgentEvent }
  | { readonly type: "ended"; readonly summary: RunSummary }
  | { readonly type: "broken"; readonly message: string };

export function send(socket: Socket, message: ToPane | FromPane): void {
  if (socket.writable) socket.write(`${lineOf(message)}\n`);
}

/** Ends when the other side has gone, however it went. */
export async function* messagesFrom<Message>(socket: Socket): AsyncGenerator<Message, void, void> {
  socket.on("error", () => {});
  try {
    for await (const line of createInterface({ input: socket })) yield JSON.parse(line);
  } catch {
    // A process that is killed leaves a reset or half a line.
  }
}

/** Newer versions of readline also break lines at these two, which JSON leaves as they are. */
function lineOf(message: unknown): string {
  return JSON.stringify(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
}

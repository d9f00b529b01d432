// The program in a pane. The process is its own, so unlike the library it may print, set variables and exit.
import { connect } from "node:net";
import { messageOf, type RunSummary } from "@halyard/core";
import type { ChildControls, ChildRequest } from "../backend.js";
import { display, inert, oneLine } from "./display.js";
import { type Assignment, type FromPane, messagesFrom, send, type ToPane } from "./wire.js";

interface HostAgent {
  runSubagent(request: ChildRequest, options: ChildControls): Promise<RunSummary>;
  close(): Promise<void>;
}

const socket = connect(process.argv[2] ?? "");
const controller = new AbortController();
// Closing the pane or pressing Ctrl-C stops the child in good order. The terminal may be gone by then.
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.on(signal, () => controller.abort());
process.stdout.on("error", () => {});

async function run({ moduleUrl, request, processEnv, sessionEnv }: Assignment): Promise<FromPane> {
  // The tmux server has the environment of whoever started it.
  const { TERM, TMUX, TMUX_PANE } = process.env;
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, processEnv, { TERM, TMUX, TMUX_PANE });

  const title = oneLine(request.name ?? request.description);
  process.stdout.write(`\x1b]2;${title}\x07${title}: ${inert(request.prompt)}\n\n`);
  const { default: agent }: { default?: HostAgent } = await import(moduleUrl);
  if (typeof agent?.runSubagent !== "function") throw new Error("its default export is not an agent");
  const show = display();
  const summary = await agent.runSubagent(request, {
    signal: controller.signal,
    env: sessionEnv,
    onEvent(event) {
      process.stdout.write(show(event));
      send(socket, { type: "event", event });
    },
  });
  await agent.close();
  return { type: "ended", summary };
}

function finish(last: FromPane): void {
  send(socket, last);
  if (socket.writable) socket.end(() => process.exit(0));
  else process.exit(0);
}

// If the parent dies, the child goes on, and the parent finds its result on resume.
for await (const message of messagesFrom<ToPane>(socket)) {
  if (message.type === "abort") controller.abort();
  else run(message).then(finish, (error: unknown) => finish({ type: "broken", message: messageOf(error) }));
}

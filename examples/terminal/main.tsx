// npm run chat              a scripted model, in a sample project
// npm run chat -- --live    Claude, in the current folder
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { render } from "ink";
import { printable } from "../fix-failing-test/display.js";
import { Chat } from "./chat.js";
import { pastSessions } from "./commands.js";
import { App } from "./components/app.js";
import { MARK_PASTES } from "./keys.js";
import { demoSetup, liveSetup } from "./setup.js";
import { themeNamed } from "./themes.js";

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      live: { type: "boolean" },
      trust: { type: "boolean" },
      continue: { type: "boolean" },
      model: { type: "string" },
      store: { type: "string" },
      theme: { type: "string", default: "dark" },
    },
  });
  const theme = themeNamed(values.theme);
  if (!process.stdin.isTTY || !process.stdout.isTTY) throw new Error("The chat needs a terminal.");
  // npm runs a script in the package's folder, and says here where it was called.
  const here = process.env.INIT_CWD ?? process.cwd();
  const flags = { ...values, store: values.store && resolve(here, values.store) };

  await using chat = await Chat.create(values.live ? liveSetup(here, flags) : await demoSetup(flags), theme);
  const [latest] = values.continue ? await pastSessions(chat) : [];
  if (values.continue && !latest) throw new Error("There is no session to continue here.");
  chat.screen.notice(chat.setup.greeting);
  await chat.open(latest?.id);

  // React's development build records every render, and Node keeps the records.
  setInterval(() => performance.clearMeasures(), 5000).unref();
  const app = render(<App chat={chat} />, { exitOnCtrlC: false });
  // Commands run in process groups of their own, and end only if the agent is closed.
  for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => app.unmount());
  process.stdout.write(MARK_PASTES.on);
  await app.waitUntilExit().finally(() => process.stdout.write(MARK_PASTES.off));
}

await main().catch((error: unknown) => {
  console.error(printable(error instanceof Error ? error.message : String(error)));
  process.exitCode = 1;
});

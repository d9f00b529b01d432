import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

/** Runs a file of test/fixtures with one JSON argument, until the test ends. Resolves at its first message. */
export async function startFixture(name: string, argument: unknown) {
  const path = fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
  const child = fork(path, [JSON.stringify(argument)], { execArgv: ["--import", "tsx"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "close");
  const nextMessage = async () => {
    const died = exited.then(([code, signal]) => Promise.reject(new Error(`${name} exited: ${signal ?? code}`)));
    return (await Promise.race([once(child, "message"), died]))[0];
  };
  await nextMessage();
  return { child, exited, nextMessage };
}

import { execFileSync } from "node:child_process";
import { callsTool } from "halyard/testing";
import { tempFolder } from "./index.js";

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/**
 * A script for each agent of a tree, by the start of its prompt, since their requests come in any order.
 * The last step of each repeats.
 */
export function byPrompt(scripts: Record<string, readonly unknown[]>) {
  const taken = new Map();
  return (input) => {
    const texts = input.request.messages.flatMap(blocksOf).flatMap(({ text }) => text ?? []);
    const keyOf = (text) => Object.keys(scripts).find((key) => text.startsWith(key));
    const key = texts.map(keyOf).findLast(Boolean);
    const index = taken.get(key) ?? 0;
    taken.set(key, index + 1);
    const step = scripts[key][index] ?? scripts[key].at(-1);
    return typeof step === "function" ? step(input) : step;
  };
}

export const startsAgent = (prompt: string, input = {}) =>
  callsTool("Agent", { description: prompt, prompt, ...input });

export const textIn = (request) =>
  request.messages
    .flatMap(blocksOf)
    .flatMap(({ text }) => text ?? [])
    .join("\n");

/** The requests of the agent whose prompt is this. */
export const requestsOf = (model, prompt: string) =>
  model.requests.filter((request) => textIn(request).split("\n").includes(prompt));

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();

/** A repository with these files in one commit, but for those that it ignores. */
export function repository(files: Record<string, string> = { "a.txt": "one\n" }) {
  const folder = tempFolder(files);
  git(folder, "init", "-b", "main");
  git(folder, "config", "user.name", "Test");
  git(folder, "config", "user.email", "test@example.com");
  git(folder, "add", "-A");
  git(folder, "commit", "-m", "Start");
  return folder;
}

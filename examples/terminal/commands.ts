import type { PermissionMode, Session } from "halyard";
import type { Chat } from "./chat.js";
import { typedText } from "./state/transcript.js";
import { THEME_NAMES, themeNamed } from "./themes.js";

const MAX_LISTED_SESSIONS = 9;
export const MODES: readonly PermissionMode[] = ["default", "acceptEdits", "plan"];

interface Command {
  readonly name: string;
  readonly description: string;
  readonly needsIdle?: boolean;
  run(chat: Chat, argument: string, quit: () => void): unknown;
}

const KEYS = `Enter sends, or steers a run · Ctrl-J adds a line · Esc interrupts
Tab completes a command · Shift-Tab changes the mode · Ctrl-C clears, then quits`;

const COMMANDS: readonly Command[] = [
  {
    name: "help",
    description: "List the commands and keys",
    run(chat) {
      const lines = commandsMatching(chat, "/").map(({ name, description }) => `/${name.padEnd(9)} ${description}`);
      chat.screen.notice(`${lines.join("\n")}\n\n${KEYS}`);
    },
  },
  {
    name: "new",
    description: "Start a new session",
    needsIdle: true,
    run(chat) {
      chat.screen.notice("── New session ──");
      return chat.open();
    },
  },
  { name: "resume", description: "Go back to an earlier session", needsIdle: true, run: resume },
  {
    name: "compact",
    description: "Summarise the conversation, keeping what you name",
    needsIdle: true,
    async run(chat, instructions) {
      await chat.whileBusy(chat.session.compact(instructions || undefined));
      chat.screen.dispatch({ type: "phase_set", phase: "idle" });
    },
  },
  {
    name: "mode",
    description: "Choose what runs without asking",
    async run(chat, name) {
      const wanted = name || (await pick(chat, "Permission mode", MODES));
      const mode = MODES.find((known) => known === wanted);
      if (mode) await chat.setMode(mode);
      else if (name) throw new Error(`There is no mode "${name}". The modes are: ${MODES.join(", ")}.`);
    },
  },
  {
    name: "theme",
    description: "Choose the colours",
    async run(chat, name) {
      const wanted = name || (await pick(chat, "Theme", THEME_NAMES));
      if (wanted) chat.screen.dispatch({ type: "theme_set", theme: themeNamed(wanted) });
    },
  },
  { name: "quit", description: "Leave", run: (_chat, _argument, quit) => quit() },
];

/** The commands whose names start as `line` does. */
export function commandsMatching(chat: Chat, line: string): Pick<Command, "name" | "description">[] {
  return [...COMMANDS, ...chat.projectCommands].filter(({ name }) => line !== "" && `/${name}`.startsWith(line));
}

/** Runs one of the chat's commands. Anything else goes to the agent, which expands the project's. */
export async function submit(chat: Chat, line: string, quit: () => void): Promise<void> {
  const [, name, argument = ""] = /^\/(\S+)\s*(.*)$/s.exec(line) ?? [];
  const command = COMMANDS.find((known) => known.name === name);
  if (!command) return chat.send(line);
  if (command.needsIdle && chat.isBusy) throw new Error(`Press Esc to end the run before /${name}.`);
  await command.run(chat, argument, quit);
}

/** Newest first. */
export async function pastSessions({ agent, setup }: Chat): Promise<{ id: string; updatedAt: number }[]> {
  const all = [];
  let cursor: string | undefined;
  do {
    const page = await agent.sessions.list({ tenant: setup.tenant, cursor });
    all.push(...page.sessions);
    cursor = page.cursor;
  } while (cursor);
  return all.sort((a, b) => b.updatedAt - a.updatedAt);
}

async function resume(chat: Chat, id: string): Promise<void> {
  const sessions = (await pastSessions(chat)).filter((one) => (id ? one.id === id : one.id !== chat.session.id));
  if (sessions.length === 0) throw new Error(id ? `There is no session "${id}" here.` : "There is no other session.");
  const options = await Promise.all(
    sessions.slice(0, MAX_LISTED_SESSIONS).map(async (one) => ({
      label: await titleOf(chat.sessionOf(one.id)),
      description: new Date(one.updatedAt).toLocaleString(),
    })),
  );
  const [index = -1] = id ? [0] : (await chat.screen.choose({ title: "Resume a session", options })).picked;
  const chosen = sessions[index];
  if (!chosen) return;
  chat.screen.notice(`── Session ${chosen.id} ──`);
  await chat.open(chosen.id);
}

async function titleOf(session: Session): Promise<string> {
  for await (const event of session.events({ follow: false })) {
    if (event.type !== "message" || event.origin !== "user") continue;
    return typedText(event.message.content).replace(/\s+/g, " ").slice(0, 48);
  }
  return session.id;
}

async function pick(chat: Chat, title: string, labels: readonly string[]): Promise<string | undefined> {
  const { picked } = await chat.screen.choose({ title, options: labels.map((label) => ({ label })) });
  return labels.find((_, index) => picked.includes(index));
}

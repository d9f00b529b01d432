import type { RunScope } from "@halyard/core";
import { type AnyTool, defineTool } from "@halyard/tools";
import type { Subagents } from "../subagents.js";
import { isOpen } from "../tasks/task.js";
import type { TaskList } from "../tasks/task-list.js";
import { takeMail } from "./delivery.js";
import { LEAD, Mailboxes } from "./mailboxes.js";
import { isLead, type Member, memberOf, TEAM_STATE_KEY } from "./membership.js";

export const NAME_PATTERN = "^[\\w-]{1,64}$";
const EVERYONE = "*";

export function teamTools(subagents: Subagents, listOf: (run: RunScope) => TaskList): AnyTool[] {
  const create = defineTool({
    name: "TeamCreate",
    description:
      "Starts your team. From then on, each Agent call that has a `name` starts a teammate, who works in the " +
      "background, shares the task list, and can exchange messages with you and the others.",
    inputSchema: {
      type: "object",
      properties: { team_name: { type: "string", pattern: NAME_PATTERN }, description: { type: "string" } },
      required: ["team_name"],
    },
    isEnabled: ({ run }) => isLead(run),
    isResumable: true,
    renderToolUseMessage: ({ team_name }) => `Create the team ${team_name}`,
    async call({ team_name }, { run, state }) {
      const current = memberOf(run);
      if (current) throw new Error(`You already lead the team ${current.teamName}. Delete it first.`);
      await new Mailboxes(run.store, run.session).open(LEAD);
      state.set(TEAM_STATE_KEY, team_name);
      return `Created the team ${team_name}. Its members know you as "${LEAD}".`;
    },
  });

  const remove = defineTool({
    name: "TeamDelete",
    description: "Ends your team, once no teammate is working. Their unfinished tasks go back on the list.",
    inputSchema: { type: "object", properties: {} },
    isEnabled: ({ run }) => isLead(run),
    isResumable: true,
    renderToolUseMessage: () => "Delete the team",
    async call(_, { run, state }) {
      const lead = requireMember(run);
      const boxes = (await lead.mailboxes.all()).filter(({ name }) => name !== LEAD);
      const names = new Set<string | undefined>(boxes.map(({ name }) => name));
      const background = subagents.background(run);
      const teammates = background.list().filter(({ name }) => names.has(name));
      const hasMail = (name?: string): boolean => boxes.some((box) => box.name === name && box.unread.length > 0);
      const busy = teammates.filter(({ name, status }) => status !== "idle" || hasMail(name)).map(({ name }) => name);
      if (busy.length > 0) throw new Error(`Still at work: ${busy.join(", ")}. Wait for them, or use TaskStop.`);

      const list = listOf(run);
      const unfinished = (await list.list()).filter((task) => isOpen(task) && names.has(task.owner));
      for (const { id } of unfinished) await list.update(id, { status: "pending" });
      for (const { id } of teammates) await background.stop(id);
      await takeMail(run, lead);
      await lead.mailboxes.delete();
      state.set(TEAM_STATE_KEY, null);
      const returned = unfinished.map(({ id }) => id).join(", ");
      return `Deleted the team ${lead.teamName}.${returned && ` These tasks are pending again: ${returned}.`}`;
    },
  });

  const send = defineTool({
    name: "SendMessage",
    description:
      "Sends a message to a member of your team, who sees nothing else that you write. One who is working reads " +
      "it before their next step, and one who is idle is woken. Any answer comes as a message of its own.",
    inputSchema: {
      type: "object",
      properties: {
        to: { type: "string", description: `A teammate's name, "${LEAD}", or "${EVERYONE}" for all the others` },
        message: { type: "string", pattern: "\\S", maxLength: 20_000 },
      },
      required: ["to", "message"],
    },
    isEnabled: ({ run }) => isLead(run) || memberOf(run) !== undefined,
    isResumable: true,
    renderToolUseMessage: ({ to }) => `Message ${to}`,
    async call({ to, message }, { run, idempotencyKey }) {
      const { name: from, mailboxes } = requireMember(run);
      // Only the lead knows who has been stopped.
      const known = from === LEAD ? subagents.background(run).list() : undefined;
      const others = (await mailboxes.all())
        .map(({ name }) => name)
        .filter((name) => name !== from && (known?.some((child) => child.name === name) ?? true));
      const addressees = others.filter((name) => to === EVERYONE || to === name);
      if (addressees.length === 0) {
        throw new Error(`Nobody answers to "${to}". You can write to: ${others.join(", ") || "nobody yet"}.`);
      }
      const mail = { id: idempotencyKey, from, text: message };
      const wasPosted = await Promise.all(addressees.map((name) => mailboxes.post(name, mail)));
      const full = addressees.filter((_, at) => !wasPosted[at]);
      if (full.length > 0) throw new Error(`It did not reach these, whose mailboxes are full: ${full.join(", ")}.`);
      return `Sent to ${addressees.join(", ")}.`;
    },
  });

  return [create, remove, send];
}

function requireMember(run: RunScope): Member {
  const member = memberOf(run);
  if (!member) throw new Error("You have no team. Start one with TeamCreate.");
  return member;
}

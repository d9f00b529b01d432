import { harnessInput, type InputQueued, type Projection, type RunScope, textBlock } from "@halyard/core";
import { escaped } from "../report.js";
import type { Subagents } from "../subagents.js";
import { LEAD, type Mail } from "./mailboxes.js";
import { type Member, memberOf } from "./membership.js";

const MAIL_PREFIX = "mail:";

/** Mail leaves its box only after it is logged. This keeps a crash in between from delivering it twice. */
export const deliveredMail: Projection<Set<string>> = {
  initial: () => new Set(),
  fold: (ids, entry) =>
    entry.type === "input_queued" && entry.inputId.startsWith(MAIL_PREFIX) ? ids.add(entry.inputId) : ids,
};

/** Brings a member its mail. The lead's run also wakes idle teammates who have some. Gives their names. */
export function sortMail(run: RunScope, subagents: Subagents): Promise<string[]> | undefined {
  const member = memberOf(run);
  if (!member) return undefined;
  const state = run.local(sortMail, () => ({ latest: Promise.resolve([] as string[]), wokenFor: new Set<string>() }));
  const sort = async (): Promise<string[]> => {
    await takeMail(run, member);
    return member.name === LEAD ? wakeAddressees(run, member, subagents, state.wokenFor) : [];
  };
  state.latest = state.latest.then(sort, sort);
  return state.latest;
}

export async function takeMail(run: RunScope, { name, mailboxes }: Member): Promise<void> {
  const unread = await mailboxes.unread(name);
  if (unread.length === 0) return;
  const delivered = run.view.state(deliveredMail);
  await run.append(...unread.map(inputOf).filter(({ inputId }) => !delivered.has(inputId)));
  await mailboxes.remove(name, unread);
}

async function wakeAddressees(
  run: RunScope,
  { mailboxes }: Member,
  subagents: Subagents,
  wokenFor: Set<string>,
): Promise<string[]> {
  const background = subagents.background(run);
  const woken: string[] = [];
  for (const { name = "", status } of background.list()) {
    const newest = status === "idle" ? (await mailboxes.unread(name)).at(-1) : undefined;
    // A teammate that fails before it reads its mail must not be woken for ever.
    if (!newest || run.signal.aborted || wokenFor.has(`${name} ${newest.id}`)) continue;
    wokenFor.add(`${name} ${newest.id}`);
    await background.wake(name, "You have new messages from your team.");
    woken.push(name);
  }
  return woken;
}

function inputOf({ id, from, text }: Mail): InputQueued {
  const content = [textBlock(`<teammate-message from="${from}">\n${escaped(text)}\n</teammate-message>`)];
  return harnessInput(MAIL_PREFIX + id, content, true);
}

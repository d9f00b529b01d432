import { setTimeout as sleep } from "node:timers/promises";
import type { CallModel, Message, ModelRequest, StreamEvent } from "halyard";
import { systemClock } from "halyard/core";
import { type Step, says, scriptedModel, together } from "halyard/testing";
import { scenes } from "./demo-scenes.js";
import { textsIn, typedText } from "./state/transcript.js";

const WORD_DELAY_MS = 30;
const REQUEST_LIMIT = 200;

export const SUGGESTIONS = 'Try "fix the failing test", "plan a feature", "stall", "escape codes" or /help.';

/** Plays the scene that the prompt names, at the pace of a real model. */
export function demoModel(): CallModel {
  const known = scenes();
  let requests = 0;

  function nextStep({ messages }: ModelRequest): Step {
    const sceneFor = (text: string) => known.find(({ cue }) => cue.test(text));
    const prompts = messages.map(typedIn);
    const start = prompts.findLastIndex((texts) => texts.some(sceneFor));
    const scene = prompts[start]?.map(sceneFor).findLast(Boolean);
    const played = messages.slice(start);
    const step = scene?.steps[played.filter(({ role }) => role === "assistant").length];
    const latest = prompts.at(-1)?.at(-1) ?? "";
    const aside = sceneFor(latest) ? "" : latest;
    const [failure] = played.length > 1 ? played.slice(-1).flatMap(failuresIn) : [];
    if (failure && !aside) return says(`I'll stop here. ${failure}`);
    const hasFailed = played.slice(1).flatMap(failuresIn).length > 0;
    if (!step || hasFailed) return says(`I have no script for “${aside}”. ${SUGGESTIONS}`);
    const reply = typeof step === "function" ? step() : step;
    return aside ? together(says(`Noted: “${aside}”.\n\n`), reply) : reply;
  }

  // The scripted model takes its step before it first waits, so parallel calls cannot mix theirs up.
  let step: Step;
  const model = scriptedModel(() => step, { clock: systemClock, keepRequests: false });
  return async function* (request, options) {
    step = options.purpose === "turn" ? nextStep(request) : says("The user tried the scripted scenes.");
    const reply = (await model.call({ ...request, stream: true }, options)) as AsyncIterable<StreamEvent>;
    const remaining = REQUEST_LIMIT - (++requests % REQUEST_LIMIT);
    yield { type: "rate_limit", limits: { requests: { limit: REQUEST_LIMIT, remaining } } };
    for await (const event of reply) yield* wordByWord(event, options.signal);
  };
}

function failuresIn({ content }: Message): string[] {
  return content.flatMap((block) =>
    block.type === "tool_result" && block.is_error ? textsIn(block.content as string) : [],
  );
}

/** A prompt shares its message with the next, if no reply came between them. */
function typedIn({ role, content }: Message): string[] {
  return role === "user" ? content.map((block) => typedText([block])).filter(Boolean) : [];
}

/** Also cuts after each escape character, as an unlucky stream would. */
async function* wordByWord(event: StreamEvent, signal: AbortSignal): AsyncIterable<StreamEvent> {
  if (event.type !== "content_block_delta" || event.delta.type !== "text_delta") return yield event;
  for (const text of event.delta.text.split(/(?<=[ \p{Cc}])/u)) {
    await sleep(WORD_DELAY_MS, undefined, { signal });
    yield { ...event, delta: { type: "text_delta", text } };
  }
}

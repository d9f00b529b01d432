// The model that stands in for Claude. It goes by the conversation and not by a count, so a restart cannot confuse it.
import { setTimeout as sleep } from "node:timers/promises";
import { type CallModel, type Message, type StreamEvent, textOf } from "halyard/core";
import { fault, type ScriptedReply, type Step, says, scriptedModel, together } from "halyard/testing";
import { script } from "../fix-failing-test/sample-project.js";

const steps = script as readonly ScriptedReply[];
/** Slow enough to watch, steer and stop. */
const WORD_DELAY_MS = 50;

const resultsOf = ({ content }: Message) => content.filter((block) => block.type === "tool_result");

/** Such a step is tried again, unless its edit went through. */
function wasRefused(message: Message): boolean {
  const has = (start: RegExp): boolean => resultsOf(message).some(({ content }) => start.test(textOf(content)));
  return has(/^(Permission denied|Not run|Stopped)/) && !has(/^Edited/);
}

function replyTo(messages: readonly Message[]): ScriptedReply {
  const last = messages.at(-1) as Message;
  const said = last.content.findLast((block) => block.type === "text" && !block.text.startsWith("<system-reminder>"));
  if (!said && wasRefused(last)) return says("Understood, I'll leave that. Tell me when to try again.");

  const stepsDone = messages.filter((message) => resultsOf(message).length > 0 && !wasRefused(message)).length;
  const step = steps[stepsDone] as ScriptedReply;
  if (!said || messages.length === 1) return step;
  return together(says(`You said “${textOf([said])}”, but I can only follow my script. `), step);
}

export function scriptedCallModel(): CallModel {
  let hasFailed = false;
  const nextStep = (messages: readonly Message[]): Step => {
    if (hasFailed || messages.length !== 3) return replyTo(messages);
    hasFailed = true;
    return fault.overloaded({ after: says("This reply is about to break off, and the page will take it back…") });
  };
  const model = scriptedModel(({ request }) => nextStep(request.messages as readonly Message[]), {
    keepRequests: false,
  });

  return async function* (request, options) {
    for await (const event of (await model.call(request, options)) as AsyncIterable<StreamEvent>) {
      for (const piece of wordByWord(event)) yield await sleep(WORD_DELAY_MS, piece);
    }
  };
}

function wordByWord(event: StreamEvent): StreamEvent[] {
  if (event.type !== "content_block_delta" || event.delta.type !== "text_delta") return [event];
  return event.delta.text.split(/(?= )/).map((text) => ({ ...event, delta: { type: "text_delta", text } }));
}

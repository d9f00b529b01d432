import { abortable, type CallModel, type Clock, ModelError, type StreamEvent } from "@halyard/core";
import { fakeClock } from "../fake-clock.js";
import { describeDrift } from "./drift.js";
import { type Exchange, mapStrings, readRecording } from "./recording.js";
import { requestWriter } from "./request-text.js";
import { everywhere, type SecretOptions, secretRemover } from "./secrets.js";
import { ownPlaces, Volatile } from "./volatile.js";

export interface ReplayOptions extends SecretOptions {
  /** More text that may differ without counting as drift, such as `/\d+ ms/`. */
  readonly ignore?: readonly RegExp[] | undefined;
}

export interface ReplayedModel {
  /** For `createAgent({ deps })`: the model, and a clock that skips waits. */
  readonly deps: { readonly callModel: CallModel; readonly clock: Clock };
  /** Throws if a request drifted, even one whose failure the run got over, or if a recorded one was never made. */
  assertDrained(): void;
}

interface Part {
  readonly masked: string;
  /** What the masks stand for. */
  readonly values: readonly string[];
}

/** A model that answers from a recording, and fails with a diff on any request that the recording does not hold. */
export function replayModel(file: string | URL, options: ReplayOptions = {}): ReplayedModel {
  const { places, exchanges } = readRecording(file);
  const then = new Volatile(places);
  const ignored = (options.ignore ?? []).map(everywhere);
  const [recordedPart, sentPart] = [partReader(then, ignored), partReader(new Volatile(ownPlaces()), ignored)];
  const write = requestWriter(secretRemover(options));

  const requests: Part[][] = [];
  for (const { repeats, request } of exchanges) {
    requests.push([
      ...((repeats && requests[repeats.of]?.slice(0, repeats.parts)) ?? []),
      ...request.map(recordedPart),
    ]);
  }
  const left = new Map(requests.entries());
  let count = 0;
  let drift: Error | undefined;

  const callModel: CallModel = async (request, { purpose, signal }) => {
    const number = ++count;
    const sent = write(request, purpose).map(sentPart);
    // By content, since subagents and side requests need not come in the same order twice.
    for (const [index, recorded] of left) {
      if (recorded.length !== sent.length || !recorded.every(({ masked }, at) => masked === sent[at]?.masked)) continue;
      left.delete(index);
      // The model names the directories and ids that it was shown, so it must now name today's.
      const today = new Map(
        recorded.flatMap(({ values }, at) => values.map((value, n) => [value, sent[at]?.values[n] ?? value])),
      );
      const exchange = mapStrings({ ...exchanges[index], request: [] }, (text) => then.translate(text, today));
      return exchange.reply ?? played(exchange, signal);
    }
    const difference = await describeDrift(masks(sent), [...left.values()].map(masks));
    const error = new Error(
      `Request ${number} ${difference}\nIf the change is intended, record ${String(file)} again.`,
    );
    drift ??= error;
    throw error;
  };

  return {
    deps: { callModel, clock: fakeClock({ skipWaits: true }) },
    assertDrained() {
      if (drift) throw drift;
      if (left.size > 0) throw new Error(`${left.size} of the ${exchanges.length} recorded requests were never made.`);
    },
  };
}

function partReader(volatile: Volatile, ignored: readonly RegExp[]): (text: string) => Part {
  const known = new Map<string, Part>();
  return (text) => {
    let part = known.get(text);
    if (!part) {
      const kept = ignored.reduce((rest, pattern) => rest.replace(pattern, "<ignored>"), text);
      part = { masked: volatile.mask(kept), values: volatile.values(kept) };
      known.set(text, part);
    }
    return part;
  };
}

function masks(parts: readonly Part[]): string[] {
  return parts.map(({ masked }) => masked);
}

async function* played({ events = [], ending }: Exchange, signal: AbortSignal): AsyncIterable<StreamEvent> {
  yield* events;
  if (ending === "aborted") await abortable(new Promise(() => {}), signal);
  else if (ending) throw "failure" in ending ? new ModelError(ending.failure) : new Error(ending.thrown);
}

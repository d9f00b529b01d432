import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { type CallModel, ModelError, messageOf, type StreamEvent } from "@halyard/core";
import { type Exchange, mapStrings, RECORDING_VERSION, type Recording, sharedParts } from "./recording.js";
import { requestWriter } from "./request-text.js";
import { type SecretOptions, secretRemover } from "./secrets.js";
import { ownPlaces } from "./volatile.js";

export interface RecordingModel extends AsyncDisposable {
  /** For `createAgent({ deps })`. */
  readonly deps: { readonly callModel: CallModel };
  /** Writes the file. Leaving an `await using` block does too. */
  save(): Promise<void>;
}

/** How many earlier requests are searched for a shared start. Subagents and side requests come between turns. */
const LOOK_BACK = 16;
const GROWING_FIELDS = ["text", "thinking", "partial_json"];

/** Passes requests on to `live`, and keeps them and their answers for `replayModel`. It never sees a header. */
export function recordModel(file: string | URL, live: CallModel, options: SecretOptions = {}): RecordingModel {
  const scrub = secretRemover(options);
  const write = requestWriter(scrub);
  const exchanges: Exchange[] = [];
  const recent: { readonly of: number; readonly parts: readonly string[] }[] = [];

  function begin(parts: readonly string[]): Exchange {
    let repeats: Exchange["repeats"];
    for (const earlier of recent.toReversed()) {
      // One that is no longer than the best match so far cannot beat it.
      const shared = earlier.parts.length > (repeats?.parts ?? 0) ? sharedParts(parts, earlier.parts) : 0;
      if (shared > (repeats?.parts ?? 0)) repeats = { of: earlier.of, parts: shared };
    }
    const exchange: Exchange = repeats ? { repeats, request: parts.slice(repeats.parts) } : { request: parts };
    if (recent.push({ of: exchanges.length, parts }) > LOOK_BACK) recent.shift();
    exchanges.push(exchange);
    return exchange;
  }

  const callModel: CallModel = async (request, call) => {
    const exchange = begin(write(request, call.purpose));
    exchange.ending = "aborted";
    try {
      const answer = await live(request, call);
      if (Symbol.asyncIterator in answer) return copied(answer, exchange, call.signal);
      exchange.reply = answer;
      delete exchange.ending;
      return answer;
    } catch (error) {
      exchange.ending = endingOf(error, call.signal);
      throw error;
    }
  };

  async function save(): Promise<void> {
    const path = file instanceof URL ? fileURLToPath(file) : file;
    const recording: Recording = { halyardRecording: RECORDING_VERSION, places: ownPlaces(), exchanges };
    await mkdir(dirname(path), { recursive: true });
    await writeFile(`${path}.partial`, `${JSON.stringify(mapStrings(recording, scrub), null, 2)}\n`);
    await rename(`${path}.partial`, path);
  }
  return { deps: { callModel }, save, [Symbol.asyncDispose]: save };
}

async function* copied(
  stream: AsyncIterable<StreamEvent>,
  exchange: Exchange,
  signal: AbortSignal,
): AsyncIterable<StreamEvent> {
  const events: StreamEvent[] = [];
  exchange.events = events;
  try {
    for await (const event of stream) {
      keep(event, events);
      yield event;
    }
    delete exchange.ending;
  } catch (error) {
    exchange.ending = endingOf(error, signal);
    throw error;
  }
}

/** Joins each block's deltas, since a secret or a path that is split between two could not be found. */
function keep(event: StreamEvent, events: StreamEvent[]): void {
  if (event.type === "ping") return;
  if (event.type !== "content_block_delta") return void events.push(event);
  const field = GROWING_FIELDS.find((name) => name in event.delta);
  const earlier = events.findLast(
    (other): other is typeof event =>
      other.type === event.type && other.index === event.index && other.delta.type === event.delta.type,
  );
  if (!field || !earlier) return void events.push({ ...event, delta: { ...event.delta } });
  const [joined, added] = [earlier.delta, event.delta] as unknown as [Record<string, string>, Record<string, string>];
  joined[field] = `${joined[field]}${added[field]}`;
}

function endingOf(error: unknown, signal: AbortSignal): NonNullable<Exchange["ending"]> {
  const cause: unknown = signal.aborted ? signal.reason : error;
  if (cause instanceof ModelError) return { failure: cause.failure };
  return signal.aborted ? "aborted" : { thrown: messageOf(error) };
}

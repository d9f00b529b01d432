import { readFileSync } from "node:fs";
import { AgentError, type Failure, type ModelReply, messageOf, type StreamEvent } from "@halyard/core";
import type { Places } from "./volatile.js";

export const RECORDING_VERSION = 1;

/** One attempt at a request. */
export interface Exchange {
  /** The request starts with this many `parts` of the earlier exchange `of`, so that no history is stored twice. */
  readonly repeats?: { readonly of: number; readonly parts: number };
  readonly request: readonly string[];
  reply?: ModelReply;
  events?: StreamEvent[];
  /** What came after `events`, unless they ended of themselves. */
  ending?: { readonly failure: Failure } | { readonly thrown: string } | "aborted";
}

export interface Recording {
  readonly halyardRecording: number;
  readonly places: Places;
  readonly exchanges: readonly Exchange[];
}

export function readRecording(file: string | URL): Recording {
  const unusable = (problem: string, cause?: unknown): AgentError =>
    new AgentError("invalid_option", `The recording ${String(file)} ${problem}.`, { cause });
  let recording: Partial<Recording> | null;
  try {
    recording = JSON.parse(new TextDecoder().decode(readFileSync(file))) as typeof recording;
  } catch (cause) {
    throw unusable(`cannot be read (${messageOf(cause)}). Make it with recordModel`, cause);
  }
  if ((recording?.halyardRecording ?? 0) > RECORDING_VERSION)
    throw unusable("is from a later Halyard. Upgrade, or record again");
  if (!recording?.places || !Array.isArray(recording.exchanges)) throw unusable("was not made by recordModel");
  return recording as Recording;
}

export function sharedParts(a: readonly string[], b: readonly string[]): number {
  const differsAt = a.findIndex((part, index) => part !== b[index]);
  return differsAt < 0 ? a.length : differsAt;
}

/** A copy in which every string has been through `change`. */
export function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(
    JSON.stringify(value, (_, item: unknown) => (typeof item === "string" ? change(item) : item)),
  ) as Value;
}

import { Redactor, systemClock } from "@halyard/core";
import { post } from "./access.js";
import type { Handle } from "./handle.js";
import type { Place } from "./place.js";
import { abortRequested, firstQueued, type PromptRequest, promptQueued, recordOf } from "./requests.js";
import { headStartMs, tendDetached } from "./tend.js";
import { mark, unmark } from "./waiting-marks.js";
import type { Writer } from "./writer.js";

// The durable queue of prompts that were sent to a busy session.

type QueuedRequest = PromptRequest & { readonly requestId: string };

export async function enqueue(handle: Handle, request: QueuedRequest): Promise<void> {
  const { extensions } = await handle.hub.config.deps();
  const content = Redactor.of(extensions)?.blocks(request.content, "prompt") ?? request.content;
  await mark(handle, request.requestId);
  await post(handle, promptQueued({ ...request, content }));
}

/** If another process has already started it, its run is aborted. */
export async function withdraw(handle: Handle, { requestId, by }: QueuedRequest): Promise<void> {
  await post(handle, abortRequested({ requestId, by }));
  await unmark(handle, requestId);
}

/** The lease, once no other prompt is ahead. One whose sender does not come for it is run on the way. */
export async function turnOf(place: Place, requestId: string): Promise<Writer> {
  const { handle, stream } = place;
  for (let passed: string | undefined; ; ) {
    const writer = await place.lease();
    const ahead = firstQueued(writer.view)?.requestId;
    if (ahead === undefined || ahead === requestId || recordOf(writer.view, requestId) || handle.child) return writer;
    if (ahead === passed) {
      place.writer = undefined;
      tendDetached(handle, { writer });
    } else {
      passed = ahead;
      await place.release();
      await systemClock.sleep(headStartMs(handle), stream.signal);
    }
  }
}

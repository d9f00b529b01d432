import { type Env, messageOf } from "@halyard/core";
import { type Answer, answerFromText } from "./answer.js";
import { BoundedText } from "./bounded-text.js";
import type { Occasion } from "./occasion.js";
import type { HttpHook } from "./types.js";

export async function runHttpHook(hook: HttpHook, occasion: Occasion, env: Env, signal: AbortSignal): Promise<Answer> {
  const headers = new Headers({ "content-type": "application/json" });
  for (const [name, template] of Object.entries(hook.headers ?? {})) {
    const value = template.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced, bare) =>
      hook.allowedEnvVars?.includes(braced ?? bare) ? (env[braced ?? bare] ?? "") : "",
    );
    // The error of `Headers` would quote the value.
    if (/[\0\r\n]/.test(value.trim())) throw new Error(`its header ${name} holds a line break`);
    headers.set(name, value);
  }
  // A redirect would take the input and the headers to an address that nobody configured.
  const request = {
    method: "POST",
    headers,
    body: JSON.stringify(occasion.input),
    redirect: "manual",
    signal,
  } as const;
  const response = await fetch(hook.url, request).catch((error: Error) => {
    throw new Error(`it could not be reached (${messageOf(error.cause ?? error.name)})`);
  });
  if (!response.ok) {
    await response.body?.cancel();
    throw new Error(`it answered with status ${response.status}`);
  }
  return response.body ? answerFromText((await new BoundedText().fill(response.body)).text, occasion.event) : {};
}

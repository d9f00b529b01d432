import type { Choice, Dialog } from "./state/dialog.js";
import { type Action, reduce, type State } from "./state/index.js";
import type { Tone } from "./state/transcript.js";

const DISMISSED: Choice = { picked: [] };

/** Holds the state outside React, so that keys and events always act on the latest one. */
export class Screen {
  state: State;
  readonly #listeners = new Set<() => void>();
  readonly #waiting = new Map<number, (choice: Choice) => void>();
  #lastDialogId = 0;
  #redraw: NodeJS.Immediate | undefined;

  constructor(state: State) {
    this.state = state;
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  dispatch(action: Action): void {
    this.state = reduce(this.state, action);
    // A burst of events is drawn once.
    this.#redraw ??= setImmediate(() => {
      this.#redraw = undefined;
      for (const listener of this.#listeners) listener();
    });
  }

  notice(text: string, tone: Tone = "info"): void {
    this.dispatch({ type: "notice", tone, text });
  }

  /** Shows a dialog, until it is answered or `signal` aborts. */
  async choose(dialog: Dialog, signal?: AbortSignal): Promise<Choice> {
    if (signal?.aborted) return DISMISSED;
    const id = ++this.#lastDialogId;
    const dismiss = (): void => this.answer(id);
    signal?.addEventListener("abort", dismiss);
    this.dispatch({ type: "dialog_opened", id, dialog });
    const choice = await new Promise<Choice>((resolve) => this.#waiting.set(id, resolve));
    signal?.removeEventListener("abort", dismiss);
    return choice;
  }

  answer(id: number, choice = DISMISSED): void {
    this.#waiting.get(id)?.(choice);
    this.#waiting.delete(id);
    this.dispatch({ type: "dialog_closed", id });
  }
}

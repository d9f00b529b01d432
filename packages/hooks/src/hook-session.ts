import type { ConfigLayer, Env, Resource, RunScope } from "@halyard/core";

interface Attachment {
  session?: HookSession;
}

const attachmentOf = (run: RunScope): Attachment => run.local(HookSession, (): Attachment => ({}));

/** What hooks hold for one session in this process. It is made only for sessions that need it. */
export class HookSession implements Resource {
  hasStarted = false;
  /** By path: how the file looked last, or `undefined` while it is missing. */
  readonly watched = new Map<string, string | undefined>();
  /** Fires SessionEnd. At a pause it fires nothing. */
  end: ((run: RunScope | undefined) => Promise<unknown>) | undefined;
  /** Exports may be secrets, so they are not logged. */
  envLayer: ConfigLayer | undefined;
  /** A strong reference would keep the `Session` from being collected, and so from ever ending. */
  #run: WeakRef<RunScope> | undefined;

  static of(run: RunScope): HookSession {
    const attachment = attachmentOf(run);
    if (attachment.session) return attachment.session;
    const session = run.resources.use("hooks", () => new HookSession());
    session.#run = new WeakRef(run);
    attachment.session = session;
    return session;
  }

  static ifUsed(run: RunScope): HookSession | undefined {
    return attachmentOf(run).session;
  }

  export(env: Env): void {
    this.envLayer = { source: "session", env: { ...this.envLayer?.env, ...env } };
  }

  async dispose(): Promise<undefined> {
    await this.end?.(this.#run?.deref());
  }
}

import {
  type Agent,
  type AgentEvent,
  type AgentOptions,
  createAgent,
  type PermissionMode,
  type Session,
} from "halyard";
import { askUser } from "./asking.js";
import { Screen } from "./screen.js";
import { newState } from "./state/index.js";
import type { ThemeName } from "./themes.js";

export interface Setup {
  readonly options: AgentOptions;
  readonly cwd: string;
  /** Keeps each project's sessions apart in one store. */
  readonly tenant: string;
  readonly greeting: string;
}

/** Joins an agent to the screen: its events come in, and prompts, steers and answers go out. */
export class Chat implements AsyncDisposable {
  readonly agent: Agent;
  readonly screen: Screen;
  readonly setup: Setup;
  readonly projectCommands: readonly { readonly name: string; readonly description: string }[];
  session: Session;
  #following = new AbortController();

  static async create(setup: Setup, theme: ThemeName): Promise<Chat> {
    const agent = createAgent({
      ...setup.options,
      cwd: setup.cwd,
      canUseTool: (...call) => askUser(chat, ...call),
      permissionMode: "default",
      planning: true,
      expandInput: true,
    });
    const chat: Chat = new Chat(agent, setup, await agent.inspect(), theme);
    return chat;
  }

  private constructor(agent: Agent, setup: Setup, found: Awaited<ReturnType<Agent["inspect"]>>, theme: ThemeName) {
    this.agent = agent;
    this.setup = setup;
    this.screen = new Screen(newState(found.model, theme));
    this.projectCommands = [...found.commands, ...found.skills].filter(({ userInvocable }) => userInvocable !== false);
    this.session = this.sessionOf();
  }

  get isBusy(): boolean {
    return this.screen.state.status.phase !== "idle";
  }

  sessionOf(id?: string): Session {
    return this.agent.session({ id, tenant: this.setup.tenant, cwd: this.setup.cwd });
  }

  /** Shows a session's log and follows it. A run that its process left unfinished goes on. */
  async open(id?: string): Promise<void> {
    this.#following.abort();
    this.#following = new AbortController();
    this.session = this.sessionOf(id);
    this.screen.dispatch({ type: "session_opened" });
    const after = await this.#show(this.session.events({ follow: false }));
    this.attempt(this.#show(this.session.events({ after, signal: this.#following.signal })));
    if (this.isBusy) this.attempt(this.whileBusy(this.session.resume()));
  }

  async send(prompt: string): Promise<void> {
    await (this.isBusy ? this.session.steer(prompt) : this.whileBusy(this.session.run(prompt)));
  }

  /** The log says when a run ends, unless the work fails before there is one. */
  async whileBusy(work: Promise<unknown>): Promise<void> {
    this.screen.dispatch({ type: "phase_set", phase: "working" });
    try {
      await work;
    } catch (error) {
      this.screen.dispatch({ type: "phase_set", phase: "idle" });
      throw error;
    }
  }

  async setMode(mode: PermissionMode): Promise<void> {
    this.screen.dispatch({ type: "mode_set", mode });
    await this.session.setPermissionMode(mode);
  }

  /** For work that nobody waits for: its failure goes to the screen. */
  attempt(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.screen.notice(error instanceof Error ? error.message : String(error), "error"));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.agent.close();
  }

  /** Gives the `seq` of the last entry. */
  async #show(events: AsyncIterable<AgentEvent>): Promise<number> {
    let seq = 0;
    for await (const event of events) {
      if ("seq" in event) seq = event.seq;
      this.screen.dispatch({ type: "event", event, now: Date.now() });
    }
    return seq;
  }
}

import type { Spawn } from "@halyard/core";
import type { OAuthClientProvider } from "@modelcontextprotocol/client";
import type { Server } from "../servers.js";

/** What a transport gets from the connection that it serves. */
export interface TransportContext {
  readonly server: Server;
  readonly spawn: Spawn;
  /** Aborts when the attempt to connect is given up. */
  readonly signal: AbortSignal;
  readonly authProvider: OAuthClientProvider | undefined;
  /** Takes what a process prints that is not protocol. */
  readonly onOutput: (text: string) => void;
  /** Ends the link, and says why in words that follow "because". */
  readonly fail: (reason: string) => void;
}

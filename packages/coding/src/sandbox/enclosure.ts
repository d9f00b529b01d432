import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { ConfigLayer, Env, RunScope } from "@halyard/core";
import type { StandingRules } from "@halyard/tools";
import { localWorkspace } from "../local-workspace.js";
import type { Backend } from "./backend.js";
import type { Domains } from "./domains.js";
import { filePolicy } from "./file-policy.js";
import { layoutOf } from "./layout.js";
import { PathFinder } from "./path-finder.js";
import type { Enclosure } from "./point.js";
import type { Outlet } from "./proxy.js";
import { Scratch } from "./scratch.js";
import { rememberPaths } from "./set-aside.js";
import { settingIn, strongest, union } from "./settings.js";

export interface EnclosureParams {
  readonly backend: Backend;
  readonly layers: readonly ConfigLayer[];
  readonly domains: Domains;
  readonly protectedNames: readonly string[];
  readonly rules: StandingRules;
}

/** On a command's own loopback, away from the ports that its servers would pick. */
const PORTS = { http: 61_128, socks: 61_080 };
const MAX_REFUSALS_NOTED = 10;

export async function openEnclosure(
  { backend, layers, domains, protectedNames, rules }: EnclosureParams,
  run: RunScope,
): Promise<Enclosure> {
  const scratch = await Scratch.of(run);
  const policy = filePolicy(layers, await rules.files(run), { cwd: run.view.cwd, home: run.env.HOME ?? homedir() });
  // Grep runs ripgrep outside, without a prompt, and it may well lie in the project's node_modules.
  const programs = [...backend.programs, await localWorkspace().ripgrep()].filter(isAbsolute);
  const denyWrite = [...policy.denyWrite, ...programs.map((base) => ({ base, glob: "" }))];
  const finder = run.local(PathFinder, () => new PathFinder());
  const { zones, unguarded } = await layoutOf({ ...policy, denyWrite }, protectedNames, scratch, finder);
  const restorePaths = rememberPaths(unguarded);

  const refusals = new Set<string>();
  const noteRefusal = (note: string): void => void (refusals.size < MAX_REFUSALS_NOTED && refusals.add(note));
  const socketPath = (): string | undefined =>
    backend.hasOwnLoopback ? join(scratch.folder, randomUUID().slice(0, 8)) : undefined;
  const unixSockets = strongest(layers, "network.allowAllUnixSockets", "flag")
    ? "all"
    : union(layers, "network.allowUnixSockets");
  const allowLocalBinding = strongest(layers, "network.allowLocalBinding", "flag") ?? false;
  const secrets = layers.flatMap((layer) => settingIn(layer, "credentials.envVars", "variables") ?? []);
  const withheld: Env = Object.fromEntries(secrets.map(({ name }) => [name, undefined]));

  return {
    async spawn(outer, spec) {
      const opened = await openProxies(layers, domains, socketPath, noteRefusal);
      const release = (): void => {
        for (const { proxy } of opened) proxy.close();
      };
      try {
        const proxies = opened.map(({ kind, proxy: { address } }) => ({
          kind,
          hostSide: address,
          port: typeof address === "number" ? address : PORTS[kind],
        }));
        const [program, ...words] = await backend.prefix({
          zones,
          cwd: spec.cwd,
          folder: scratch.folder,
          unixSockets,
          allowLocalBinding,
          proxies,
        });
        const env = { ...spec.env, ...withheld, ...proxyVariables(proxies, domains), TMPDIR: scratch.temporary };
        const child = await outer({ ...spec, program, args: [...words, spec.program, ...spec.args], env });
        void child.exited.then(release);
        return child;
      } catch (error) {
        release();
        throw error;
      }
    },
    review: async () => [...refusals, ...(await restorePaths())],
  };
}

async function openProxies(
  layers: readonly ConfigLayer[],
  domains: Domains,
  socketPath: () => string | undefined,
  onRefused: (note: string) => void,
): Promise<{ readonly kind: keyof typeof PORTS; readonly proxy: Outlet }[]> {
  const httpPort = strongest(layers, "network.httpProxyPort", "port");
  const socksPort = strongest(layers, "network.socksProxyPort", "port");
  if (domains.allowed.length === 0 && !httpPort && !socksPort) return [];
  const { filteringProxy, relayTo } = await import("./proxy.js");
  const http = await (httpPort ? relayTo(httpPort, socketPath()) : filteringProxy(domains, socketPath(), onRefused));
  const socks = socksPort ? [{ kind: "socks", proxy: await relayTo(socksPort, socketPath()) } as const] : [];
  return [{ kind: "http", proxy: http }, ...socks];
}

function proxyVariables(proxies: readonly { kind: string; port: number }[], { allowed }: Domains): Env {
  const urlOf = (kind: string, scheme: string): string | undefined => {
    const proxy = proxies.find((one) => one.kind === kind);
    return proxy && `${scheme}://127.0.0.1:${proxy.port}`;
  };
  const http = urlOf("http", "http");
  // A server that the command itself starts is reached directly, unless the host's loopback is what is allowed.
  const own = ["localhost", "127.0.0.1"].filter((name) => !allowed.some((domain) => domain.split(":")[0] === name));
  const variables = {
    http_proxy: http,
    https_proxy: http,
    all_proxy: urlOf("socks", "socks5h"),
    no_proxy: http && own.join(),
  };
  const upper = Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...variables, ...Object.fromEntries(upper), ...(http && { NODE_USE_ENV_PROXY: "1" }) };
}

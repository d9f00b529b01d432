import type { Backend, Confinement } from "./backend.js";
import type { Zone } from "./layout.js";

/** What ordinary command-line programs look up: users, logging, notifications and certificates. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.logger",
  "com.apple.system.notification_center",
  "com.apple.bsd.dirhelper",
  "com.apple.logd",
];

const BASE = [
  "(version 1)",
  "(deny default)",
  "(allow process-exec process-fork)",
  "(allow signal process-info* (target same-sandbox))",
  "(allow sysctl-read ipc-posix-sem ipc-posix-shm file-read*)",
  `(allow mach-lookup ${SERVICES.map((name) => `(global-name "${name}")`).join(" ")})`,
  '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))',
];

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** Later rules win, which is the order that zones come in. */
function rulesFor({ path, access }: Zone): string[] {
  const within = `(subpath ${quoted(path)})`;
  return [
    `(${access === "none" ? "deny" : "allow"} file-read* ${within})`,
    `(${access === "write" ? "allow" : "deny"} file-write* ${within})`,
    `(deny file-write-unlink (literal ${quoted(path)}))`,
  ];
}

export function seatbeltProfile({ zones, unixSockets, allowLocalBinding, proxies }: Confinement): string {
  const sockets = unixSockets === "all" ? ["/"] : unixSockets;
  return [
    ...BASE,
    ...zones.flatMap(rulesFor),
    // Finding a reopened folder inside a hidden one takes a look at each folder on the way.
    "(allow file-read-metadata (vnode-type DIRECTORY))",
    ...proxies.map(({ port }) => `(allow network-outbound (remote ip "localhost:${port}"))`),
    ...(allowLocalBinding
      ? [
          '(allow network-bind network-inbound (local ip "localhost:*"))',
          '(allow network-outbound (remote ip "localhost:*"))',
        ]
      : []),
    ...(sockets.length > 0 ? ["(allow system-socket (socket-domain AF_UNIX))"] : []),
    ...sockets.map((path) => `(allow network-outbound (remote unix-socket (subpath ${quoted(path)})))`),
  ].join("\n");
}

export const seatbelt: Backend = {
  hasOwnLoopback: false,
  programs: [],
  prefix: async (confinement) => ["/usr/bin/sandbox-exec", "-p", seatbeltProfile(confinement)],
};

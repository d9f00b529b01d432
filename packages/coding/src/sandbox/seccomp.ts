// A read-only mount does not stop `connect`, and a socket such as Docker's or tmux's is a way out. So the
// kernel is told to refuse the kinds of socket that a network namespace does not contain.

const SYSTEM_CALLS: Readonly<Record<string, { audit: number; socket: number; socketpair: number }>> = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53 },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199 },
};
const IO_URING_SETUP = 425;
const X32_CALLS = 0x40000000;
const [AF_UNIX, AF_VSOCK] = [1, 40];
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];

/** Offsets in `struct seccomp_data`. */
const [CALL, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [ALLOW, FAIL_WITH_EPERM] = [0x7fff0000, 0x00050001];

type Label = "pair" | "allow" | "refuse";

interface Instruction {
  readonly code: number;
  readonly value: number;
  readonly label?: Label;
  readonly yes?: Label;
  readonly no?: Label;
}

/** A classic BPF program for bubblewrap's `--seccomp`, or `undefined` on a processor that it does not know. */
export function socketFilter(architecture: string): Buffer | undefined {
  const calls = SYSTEM_CALLS[architecture];
  if (!calls) return undefined;
  return assemble([
    // Other calling conventions, and io_uring, could make a socket unseen.
    { code: LOAD, value: ARCHITECTURE },
    { code: IF_EQUAL, value: calls.audit, no: "refuse" },
    { code: LOAD, value: CALL },
    { code: IF_AT_LEAST, value: X32_CALLS, yes: "refuse" },
    { code: IF_EQUAL, value: IO_URING_SETUP, yes: "refuse" },
    { code: IF_EQUAL, value: calls.socketpair, yes: "pair" },
    { code: IF_EQUAL, value: calls.socket, no: "allow" },
    { code: LOAD, value: FIRST_ARGUMENT },
    { code: IF_EQUAL, value: AF_UNIX, yes: "refuse" },
    { code: IF_EQUAL, value: AF_VSOCK, yes: "refuse", no: "allow" },
    // Connected pairs are how programs talk to their children. A datagram pair can send to any path.
    { code: LOAD, value: SECOND_ARGUMENT, label: "pair" },
    { code: AND, value: SOCK_TYPE_MASK },
    { code: IF_EQUAL, value: SOCK_STREAM, yes: "allow" },
    { code: IF_EQUAL, value: SOCK_SEQPACKET, no: "refuse" },
    { code: RETURN, value: ALLOW, label: "allow" },
    { code: RETURN, value: FAIL_WITH_EPERM, label: "refuse" },
  ]);
}

function assemble(program: readonly Instruction[]): Buffer {
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, { code, value, yes, no }] of program.entries()) {
    const jumpTo = (target: Label | undefined): number =>
      target ? program.findIndex(({ label }) => label === target) - index - 1 : 0;
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(jumpTo(yes), index * 8 + 2);
    bytes.writeUInt8(jumpTo(no), index * 8 + 3);
    bytes.writeUInt32LE(value, index * 8 + 4);
  }
  return bytes;
}

import { commandsOfFind } from "./find.js";
import { hasOption, lists, type OptionSpec, type ParsedOptions, parseOptions } from "./options.js";
import { type Arg, literal, unknown } from "./words.js";

/** What a program that runs other commands is asked to run. */
export interface Wrapped {
  /**
   * - `transparent`: it adds nothing, so only what it runs needs approval.
   * - `covering`: a rule for it approves what it runs.
   * - `exact`: the same, but only a rule without wildcards.
   */
  readonly kind: "transparent" | "covering" | "exact";
  readonly commands?: readonly (readonly Arg[])[];
  /** Words that it joins and reads as shell code, or "input" if it reads that from standard input. */
  readonly script?: readonly Arg[] | "input";
  /** What it runs is run by this shell, so that a `cd` lasts. */
  readonly isSameShell?: boolean;
  readonly changesDirectory?: boolean;
  /** It has options that hide where the command starts. */
  readonly isUnclear?: boolean;
}

type Wrapper = (args: readonly Arg[]) => Wrapped | undefined;

interface WrapperSpec extends OptionSpec {
  /** How many operands of its own come before the command. */
  readonly skips?: number;
  /** Options whose value is shell code. */
  readonly scriptOptions?: string;
  readonly directoryOptions?: string;
  readonly isSameShell?: boolean;
}

function wrapper(kind: Wrapped["kind"], spec: WrapperSpec = {}): (args: readonly Arg[]) => Wrapped {
  return (args) => {
    const parsed = parseOptions(args, { flags: "", ...spec, stopsAtOperand: true });
    const { skips = 0, isSameShell = false } = spec;
    const command = parsed.operands.slice(skips);
    const own = args.slice(0, args.length - command.length);
    const isUnclear = !parsed.isUnderstood || own.some(({ start }) => start !== undefined);
    const changesDirectory = hasOption(parsed, spec.directoryOptions);
    const script = scriptOf(parsed, command, spec);
    return { kind, isUnclear, isSameShell, changesDirectory, ...(script ? { script } : { commands: [command] }) };
  };
}

function scriptOf({ options }: ParsedOptions, command: readonly Arg[], spec: WrapperSpec): readonly Arg[] | undefined {
  const given = options.find(({ name }) => lists(spec.scriptOptions, name))?.value;
  if (given) return [given, ...command];
  return lists(spec.scriptOptions, command[0]?.text.replace(/^--?/, "") ?? "?") ? command.slice(1) : undefined;
}

/** For a program that hands its words to a shell. */
function asScript(wrap: (args: readonly Arg[]) => Wrapped): Wrapper {
  return (args) => {
    const { commands, ...wrapped } = wrap(args);
    return { ...wrapped, script: commands?.[0] ?? [] };
  };
}

const ENV: WrapperSpec = {
  flags: "i 0 v ignore-environment",
  valued: "u C S unset chdir split-string",
  scriptOptions: "S split-string",
  directoryOptions: "C chdir",
};

const env: Wrapper = (args) => {
  const wrapped = wrapper(
    args[0]?.text.startsWith("-") ? "covering" : "transparent",
    ENV,
  )(args.map((arg, at) => (at === 0 && arg.text === "-" ? literal("-i") : arg)));
  // With no command it prints the environment.
  return wrapped.commands?.[0]?.every(({ text }) => text.includes("=")) ? undefined : wrapped;
};

const XARGS: WrapperSpec = {
  flags: "0 r t p x o null no-run-if-empty verbose",
  valued: "I J n P L s d a E max-args max-procs delimiter arg-file",
  attached: "i l e replace",
};

const xargs: Wrapper = (args) => {
  const { options, operands } = parseOptions(args, { ...XARGS, stopsAtOperand: true });
  const wrapped = wrapper(options.length === 0 ? "transparent" : "covering", XARGS)(args);
  const replacing = options.find(({ name }) => lists("I J i replace", name));
  const mark = replacing && (replacing.value?.text ?? "{}");
  const command = operands.map((arg) => (mark !== undefined && arg.text.includes(mark) ? unknown(arg.text) : arg));
  if (command.length === 0) return undefined;
  return { ...wrapped, commands: [replacing ? command : [...command, unknown("$@")]] };
};

const shell: Wrapper = (args) => {
  const parsed = parseOptions(
    args.map((arg) => (/^\+[a-zA-Z]+$/.test(arg.text) ? literal(`-${arg.text.slice(1)}`) : arg)),
    { valued: "o O rcfile init-file", stopsAtOperand: true },
  );
  const [first] = parsed.operands;
  // Other options load start-up files or change what the code means.
  const isPlain = parsed.options.every(({ name, value }) => lists("c e u", name) || value?.text === "pipefail");
  if (hasOption(parsed, "c")) return { kind: isPlain ? "transparent" : "covering", script: first ? [first] : [] };
  if (hasOption(parsed, "version n")) return undefined;
  return !first || hasOption(parsed, "s") ? { kind: "covering", script: "input" } : scriptFile(first);
};

/** A script in a file is a program like any other, but one from a pipe is code that nobody has seen. */
function scriptFile(file: Arg | undefined): Wrapped | undefined {
  const isStream = file && (file.value === undefined || /^-$|\/(dev|proc)\//.test(file.value));
  return isStream ? { kind: "covering", script: [unknown(file.text)] } : undefined;
}

const command: Wrapper = (args) =>
  /^-p?[vV]/.test(args[0]?.text ?? "") ? undefined : wrapper("transparent", { flags: "p", isSameShell: true })(args);

const sudo = wrapper("covering", {
  flags: "E H n k b A P S preserve-env non-interactive",
  valued: "u g h p C D user group chdir",
  directoryOptions: "D chdir",
});

const WRAPPERS: ReadonlyMap<string, Wrapper> = new Map(
  Object.entries<Wrapper>({
    timeout: wrapper("transparent", {
      skips: 1,
      valued: "s k signal kill-after",
      flags: "v foreground preserve-status",
    }),
    time: wrapper("transparent", { flags: "p v l" }),
    nice: wrapper("transparent", { valued: "n adjustment", flags: "0 1 2 3 4 5 6 7 8 9" }),
    nohup: wrapper("transparent"),
    stdbuf: wrapper("transparent", { valued: "i o e input output error" }),
    noglob: wrapper("transparent"),
    builtin: wrapper("transparent", { isSameShell: true }),
    exec: wrapper("covering", { flags: "c l", valued: "a" }),
    busybox: wrapper("covering"),
    strace: wrapper("covering", { flags: "f c t T", valued: "e o p s" }),
    chroot: wrapper("covering", { skips: 1 }),
    taskset: wrapper("covering", { skips: 1, flags: "c" }),
    setsid: wrapper("exact", { flags: "c f w fork wait" }),
    ionice: wrapper("exact", { valued: "c n", flags: "t" }),
    flock: wrapper("exact", { skips: 1, flags: "s x e u n o F", valued: "w E", scriptOptions: "c command" }),
    watch: asScript(wrapper("exact", { valued: "n interval", flags: "d t b e g c x p" })),
    eval: asScript(wrapper("transparent", { isSameShell: true })),
    su: (args) => ({
      kind: "covering",
      script: [parseOptions(args, { valued: "c command" }).options.find(({ value }) => value)?.value ?? unknown("")],
    }),
    trap: (args) => ({ kind: "covering", script: parseOptions(args, {}).operands.slice(0, 1), changesDirectory: true }),
    find: (args) => {
      const commands = commandsOfFind(args);
      return commands.length > 0
        ? { kind: "exact", commands, changesDirectory: args.some(({ text }) => /^-(exec|ok)dir$/.test(text)) }
        : undefined;
    },
    source: ([file]) => scriptFile(file),
    ".": ([file]) => scriptFile(file),
    ...Object.fromEntries(["sh", "bash", "dash", "zsh", "ksh", "ash"].map((name) => [name, shell])),
    command,
    env,
    xargs,
    sudo,
    doas: sudo,
  }),
);

export function unwrap(program: string, args: readonly Arg[]): Wrapped | undefined {
  return WRAPPERS.get(program)?.(args);
}

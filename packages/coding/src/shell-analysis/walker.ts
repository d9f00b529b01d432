import type { AndOr, Command, CompoundList, For, ParsedScript, PipelineNode, Redirection } from "unbash";
import { parse, type Select, type Statement, type SyntaxNode, type TestExpression, type Word } from "unbash";
import { excessIn } from "./excess.js";
import { scan } from "./expansions.js";
import { anyway, type Directories, either, type Findings, type Outcome, stayingIn } from "./findings.js";
import { invoke } from "./invocation.js";
import { type FileUse, reading, writing } from "./usage.js";
import { isHarmlessToSet } from "./variables.js";
import { type Arg, argsOf, literal, unknown } from "./words.js";

/** A loop over more words than this is read once, with its variable unknown. */
const MAX_UNROLLED = 8;

/** Follows a script's control flow, keeping track of where the shell may be. */
export class Walker {
  readonly #findings: Findings;

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  read(source: string, from: Directories): Outcome {
    const excess = excessIn(source);
    if (excess === undefined) return this.#script(parse(source), from);
    this.#findings.giveUp(excess);
    return stayingIn(from);
  }

  #script(script: ParsedScript, from: Directories): Outcome {
    const [error] = script.errors ?? [];
    if (error) this.#findings.giveUp(`its syntax is not valid (${error.message})`);
    return this.#list(script.commands, from);
  }

  #list(statements: readonly Statement[], from: Directories): Outcome {
    let outcome = stayingIn(from);
    for (const { command, background } of statements) {
      const before = anyway(outcome);
      const after = this.#node(command, before);
      outcome = background ? stayingIn(before) : after;
    }
    return outcome;
  }

  #node(node: PipelineNode | AndOr | CompoundList, from: Directories): Outcome {
    if (!this.#findings.mayRead(node.type === "Command" ? node.end - node.pos : 1)) return stayingIn(from);
    switch (node.type) {
      case "Command":
        return this.#command(node, from);
      case "CompoundList":
        return this.#list(node.commands, from);
      case "BraceGroup":
        return this.#node(node.body, from);
      case "Subshell":
      case "Coproc":
        if (node.type === "Coproc") this.#findings.addSyntax("coproc", { effect: "unknown" });
        this.#node(node.body, from);
        return stayingIn(from);
      case "Redirected":
        this.#expand(node.redirects, from);
        this.#redirect(node.redirects, from);
        return this.#node(node.command, from);
      case "AndOr":
        return this.#andOr(node, from);
      case "Pipeline": {
        const [only, ...others] = node.commands.map((command) => this.#node(command, from));
        // Only in a pipeline of several does each command get a shell of its own.
        return stayingIn(only && others.length === 0 ? anyway(only) : from);
      }
      case "If": {
        let ends: Directories = [];
        let rest = from;
        for (const branch of [node, ...node.elif]) {
          const { passed, failed } = this.#node(branch.clause, rest);
          ends = either(ends, anyway(this.#node(branch.then, passed)));
          rest = failed;
        }
        return stayingIn(either(ends, node.else ? anyway(this.#node(node.else, rest)) : rest));
      }
      case "Case":
        this.#expand([node.word, ...node.items.flatMap(({ pattern }) => pattern)], from);
        return stayingIn(node.items.reduce((at, { body }) => either(at, anyway(this.#node(body, at))), from));
      case "While":
        return this.#repeat([node.clause, node.body], from);
      case "For":
      case "Select":
        return this.#for(node, from);
      case "ArithmeticFor":
        this.#arithmetic([node.initialize, node.test, node.update], from);
        return this.#repeat([node.body], from);
      case "ArithmeticCommand":
        this.#arithmetic([node.expression], from);
        return stayingIn(from);
      case "TestCommand":
        this.#expand([node.expression], from);
        this.#findings.addSyntax("[[", {
          files: this.#findings.locate(reading(this.#args(testedFiles(node.expression), from)), from),
        });
        return stayingIn(from);
      case "Function": {
        // It can be called from anywhere, with any variables, and under the name of a harmless program.
        this.#findings.addSyntax(`${node.name.text}()`, { effect: "unknown" });
        this.#findings.forget();
        const anywhere = either(from, [undefined]);
        const after = anyway(this.#node(node.body, anywhere));
        return stayingIn(after === anywhere ? from : after);
      }
    }
  }

  #andOr({ commands, operators }: AndOr, from: Directories): Outcome {
    let outcome: Outcome = { passed: from, failed: [] };
    for (const [index, command] of commands.entries()) {
      const isOr = operators[index - 1] === "||";
      const next = this.#node(command, isOr ? outcome.failed : outcome.passed);
      outcome = isOr
        ? { passed: either(outcome.passed, next.passed), failed: next.failed }
        : { passed: next.passed, failed: index === 0 ? next.failed : either(outcome.failed, next.failed) };
    }
    return outcome;
  }

  /** If one round changes the directory or a variable, the next starts from something else. */
  #repeat(lists: readonly CompoundList[], from: Directories): Outcome {
    const round = (start: Directories): Directories =>
      lists.reduce((at, list) => either(at, anyway(this.#node(list, at))), start);
    const known = this.#findings.bindings.size;
    const after = round(from);
    const hasMoved = after.some((directory) => !from.includes(directory));
    if (!hasMoved && this.#findings.bindings.size === known) return stayingIn(from);
    return stayingIn(round(hasMoved ? either(after, [undefined]) : from));
  }

  #for({ type, name: { text: name }, wordlist, body }: For | Select, from: Directories): Outcome {
    const findings = this.#findings;
    this.#expand(wordlist ?? [], from);
    const words = wordlist ? this.#args(wordlist, from) : [unknown("$@")];
    findings.hasTextVariable ||= words.some(({ text }) => !/^(\d+|\{\d+\.\.\d+\})$/.test(text));
    findings.addSyntax(`for ${name}`, {
      effect: isHarmlessToSet(name) && type === "For" ? "reads" : "unknown",
      files: this.#findings.locate(reading(words.filter(({ isGlob }) => isGlob)), from),
    });
    const isUnrolled = words.length > 0 && words.length <= MAX_UNROLLED && findings.depth < 2;
    findings.depth++;
    let at = from;
    for (const word of isUnrolled ? words : [unknown("")]) {
      findings.bindings = new Map(findings.bindings).set(name, word);
      at = anyway(this.#repeat([body], at));
    }
    findings.depth--;
    findings.forget(name);
    return stayingIn(at);
  }

  #arithmetic(expressions: readonly (SyntaxNode | undefined)[], from: Directories): void {
    this.#expand(
      expressions.filter((expression) => expression !== undefined),
      from,
    );
  }

  #command({ name, prefix, suffix, args, redirects }: Command, from: Directories): Outcome {
    const findings = this.#findings;
    const usesEnvironment = this.#scan([...prefix, ...(name ? [name] : []), ...suffix], from);
    const words = [...(name ? [name] : []), ...args].flatMap((word): Arg[] => {
      if (word.type === "Word") return this.#args([word], from);
      return [/[$`]/.test(word.text) ? { ...unknown(word.text), start: `${word.name}=` } : literal(word.text)];
    });
    const input = this.#redirect(redirects, from, words);
    const assignments = prefix.filter((item) => item.type === "Assignment");
    for (const assignment of assignments) findings.forget(assignment.name);
    if (words.length === 0) {
      for (const { name, text } of assignments) {
        findings.addSyntax(text, { effect: isHarmlessToSet(name) ? "reads" : "unknown", spellings: [text] });
      }
      if (usesEnvironment) findings.addSyntax("a variable", { usesEnvironment });
    }
    const variables = assignments.map(({ text }) => text);
    const invocation = { words, variables, input, usesEnvironment, isCovered: false, directories: from };
    return invoke(invocation, findings, (source, at) => this.read(source, at));
  }

  /** Adds the files that the shell opens, and gives any text that it feeds to standard input. */
  #redirect(redirects: readonly Redirection[], from: Directories, words: readonly Arg[] = []): Arg | undefined {
    let input: Arg | undefined;
    let command: string | undefined;
    for (const redirect of redirects) {
      if (!this.#findings.mayRead(1)) break;
      const { descriptor, operator } = redirect;
      if (descriptor?.type === "FileDescriptorVariable") this.#findings.giveUp("a redirect sets a variable");
      const isInput = operator.startsWith("<") && (descriptor?.type !== "FileDescriptor" || descriptor.value === 0);
      if (redirect.type === "HereDoc") {
        const { text } = redirect.body;
        const isExpanded = !redirect.delimiter?.quoted && /[$`\\]/.test(text);
        if (isInput) input = isExpanded ? unknown(text) : literal(text);
        continue;
      }
      const targets = this.#args(redirect.target ? [redirect.target] : [], from);
      if (isInput) input = redirect.type === "HereString" && targets.length === 1 ? targets[0] : undefined;
      const target = targets[0]?.text ?? "";
      if (redirect.type === "HereString" || (operator.endsWith("&") && /^(\d+-?|-)$/.test(target))) continue;
      const uses: FileUse[] = (operator === "<" ? reading : writing)(targets, { isRedirect: true });
      // For rules such as `* > .env`, which name the redirect.
      command ??= words
        .map(({ text }) => text)
        .join(" ")
        .slice(0, 200);
      const spellings = [`${command} ${operator} ${target}`, `${command} ${operator}${target}`];
      const files = this.#findings.locate(uses, from);
      if (files.length > 0) this.#findings.addSyntax(`${operator} ${target}`, { files, spellings });
    }
    return input;
  }

  #args(words: readonly Word[], from: Directories): Arg[] {
    const { bindings } = this.#findings;
    const here = from.length === 1 && bindings.has("HOME") ? from[0] : undefined;
    return words.flatMap((word) => {
      const knowsHere = here !== undefined && /PWD|pwd/.test(word.text);
      const args = argsOf(word, knowsHere ? new Map(bindings).set("PWD", literal(here)) : bindings);
      // Braces make many words of one.
      return args.length < 2 || this.#findings.mayRead(args.length * word.text.length) ? args : unknown(word.text);
    });
  }

  /** For words that belong to no program, where an inherited variable needs approval of its own. */
  #expand(nodes: readonly SyntaxNode[], from: Directories): void {
    if (this.#scan(nodes, from)) this.#findings.addSyntax("a variable", { usesEnvironment: true });
  }

  /** Reads the commands inside words. Returns whether they use an inherited variable. */
  #scan(nodes: readonly SyntaxNode[], from: Directories): boolean {
    const findings = this.#findings;
    const before = findings.inheritedUses;
    for (const node of nodes) {
      scan(node, findings, (script) => {
        // The nested command answers for its own variables.
        const uses = findings.inheritedUses;
        findings.depth++;
        this.#script(script, from);
        findings.depth--;
        findings.inheritedUses = uses;
      });
    }
    return findings.inheritedUses > before;
  }
}

function testedFiles(expression: TestExpression): Word[] {
  switch (expression.type) {
    case "TestUnary":
      return /^-[nzvRot]$/.test(expression.operator) ? [] : [expression.operand];
    case "TestBinary":
      return /^-(nt|ot|ef)$/.test(expression.operator) ? [expression.left, expression.right] : [];
    case "TestLogical":
      return expression.operands.flatMap(testedFiles);
    case "TestNot":
      return testedFiles(expression.operand);
    case "TestGroup":
      return testedFiles(expression.expression);
  }
}

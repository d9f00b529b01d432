import { forEachChild, type ParsedScript, type SyntaxNode } from "unbash";
import type { Findings } from "./findings.js";
import { holdsCode, isShellFact } from "./variables.js";

/** A sum of this many terms is as deep. A stack that overflows inside a regular expression can end the process. */
const MAX_EXPRESSION_DEPTH = 500;

/** Goes through words and expressions for the commands in them, the variables they use and what they evaluate. */
export function scan(
  node: SyntaxNode,
  findings: Findings,
  readNested: (script: ParsedScript) => void,
  depth = 0,
): void {
  if (depth > MAX_EXPRESSION_DEPTH) return findings.giveUp("it is nested too deeply");
  switch (node.type) {
    case "Script":
      return readNested(node);
    case "CommandExpansion":
    case "ProcessSubstitution":
      if (!node.script) findings.giveUp("it is nested too deeply");
      break;
    case "SimpleExpansion":
      noteUse(node.text.slice(1), findings);
      break;
    case "ParameterExpansion": {
      const { operation, parameter, index } = node;
      // `${!NAME*}` lists the variables whose names start like that.
      noteUse(operation?.type === "Names" ? "*" : parameter, findings);
      const isIndirect = node.prefix === "!" && operation?.type !== "Names" && !/^[@*]$/.test(index?.text ?? "");
      if (isIndirect || operation?.type === "Transform" || operation?.type === "Unknown") {
        findings.giveUp("an expansion can evaluate a variable's text");
      }
      if (operation?.type === "Default" && operation.operator.endsWith("=")) {
        if (holdsCode(parameter)) findings.giveUp("a variable may hold a command");
        findings.addSyntax(node.text, { effect: "unknown" });
        findings.hasTextVariable = true;
        findings.forget(parameter);
      }
      const numbers = operation?.type === "Slice" ? [index, operation.offset, operation.length] : [index];
      for (const word of numbers) if (word) noteArithmetic(word.text, findings);
      break;
    }
    case "Assignment":
      if (holdsCode(node.name)) findings.giveUp("a variable may hold a command");
      if (node.index) noteArithmetic(node.index.text, findings);
      if (node.value.type === "ArrayValue" && node.value.elements.some(({ text }) => text.startsWith("["))) {
        findings.giveUp("a subscript can hold a command");
      }
      if (node.value.type !== "Word" || !/^(-?\d*|\$\(\([\w\s+*/%-]*\)\))$/.test(node.value.text)) {
        findings.hasTextVariable = true;
      }
      break;
    case "ArithmeticWord":
      noteArithmetic(node.value, findings);
      break;
    case "ArithmeticCommandExpansion":
      noteArithmetic(node.text, findings);
      break;
    case "TestUnary":
      if (node.operator === "-v" || node.operator === "-R") noteArithmetic(node.operand.text, findings);
      break;
    case "TestBinary":
      if (/^-(eq|ne|[lg][te])$/.test(node.operator)) {
        for (const { text } of [node.left, node.right]) noteArithmetic(text, findings);
      }
      break;
    default:
  }
  forEachChild(node, (child) => scan(child, findings, readNested, depth + 1));
}

function noteUse(name: string, findings: Findings): void {
  if (!isShellFact(name) && (name === "HOME" || !findings.bindings.has(name))) findings.inheritedUses++;
}

/** Arithmetic evaluates the text that it is given, and text such as `a[$(command)]` runs a command. */
function noteArithmetic(text: string, findings: Findings): void {
  const bare = text.replace(/\$\{#\w+(\[[@*]\])?\}|\$[?#$]/g, "0");
  if (!/^[\w\s"@*+/%${}-]*$/.test(bare) || /\b(_|BASH\w*|PWD|OLDPWD|FUNCNAME)\b|\$\{?[\d@*]/.test(bare)) {
    findings.giveUp("arithmetic on text can run a command");
  } else if (/\b[a-zA-Z_]/.test(bare)) {
    findings.hasVariableArithmetic = true;
    findings.inheritedUses++;
  }
}

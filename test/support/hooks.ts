import { callsTool, says } from "halyard/testing";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./index.js";

export const command = (line: string, more = {}) => ({ type: "command", command: line, ...more });
export const prints = (output) => command(`echo '${JSON.stringify(output)}'`);
export const specific = (fields) => ({ hookSpecificOutput: fields });
export const group = (...hooks) => [{ hooks }];

/** Everything that the model was last sent. */
export const lastSent = (model) => JSON.stringify(model.requests.at(-1).messages);

/** Runs an agent whose model calls `deploy` once. */
export async function deployWith(hooks, options = {}, members = {}) {
  const ran = [];
  const deploy = simpleTool("deploy", (input) => ran.push(input) && "deployed", members);
  const cwd = options.cwd ?? tempFolder();
  const made = scriptedAgent([callsTool("deploy", { to: "prod" }), says("Done.")], {
    cwd,
    tools: [deploy],
    hooks,
    ...options,
  });
  const result = await made.agent.run("Deploy");
  const [toolResult] = resultsIn(made.model.requests.at(-1));
  const warnings = made.eventsOf("warning").map(({ message }) => message);
  return { ...made, cwd, ran, result, toolResult, warnings, decision: made.eventsOf("permission_decided").at(-1) };
}

/** An extension that supplies config layers, as settings files do. */
export const withLayers = (...layers) => ({
  name: "layers",
  handlers: [{ point: "config_layers", handle: () => layers }],
});

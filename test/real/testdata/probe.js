// An MCP server with one tool, which misbehaves on request.
//
// With --stubborn it ignores EOF and SIGTERM. With --slow it takes 8 s to
// initialize, as npx may. Files in $PROBE_DIR do the rest:
//   fail-list   the next tools/list fails, and removes the file
//   hold        initialize is not answered while the file exists
//   journal     written here: "PID start", then "PID METHOD" for each message
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");

const file = (name) => path.join(process.env.PROBE_DIR, name);
const note = (event) => fs.appendFileSync(file("journal"), `${process.pid} ${event}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const echo = {
  name: "echo",
  description: "Repeats the text it is given",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  annotations: { readOnlyHint: true },
};

const methods = {
  async initialize({ protocolVersion }) {
    if (process.argv.includes("--slow")) await sleep(8000);
    while (fs.existsSync(file("hold"))) await sleep(20);
    return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } };
  },
  ping: () => ({}),
  "tools/list"() {
    if (fs.existsSync(file("fail-list"))) {
      fs.rmSync(file("fail-list"));
      throw new Error("not ready yet");
    }
    return { tools: [echo] };
  },
  "tools/call": (params) => ({ content: [{ type: "text", text: `echo of ${params.arguments.text}` }] }),
};

if (process.argv.includes("--stubborn")) {
  process.on("SIGTERM", () => {});
  process.stdout.on("error", () => {});
  setInterval(() => {}, 60_000);
}

note("start");
readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  note(method);
  if (id === undefined) return;
  if (!methods[method]) return send({ id, error: { code: -32601, message: "Method not found" } });
  try {
    send({ id, result: await methods[method](params) });
  } catch (error) {
    send({ id, error: { code: -32603, message: error.message } });
  }
});

// Drives `gatedsh mcp` with the official SDK's client. Reads a plan on stdin and prints what happened.
// The plan: {server: [argv], answers: [elicitation results] | null, calls: [{name, arguments, cancelWhen}]}

const fs = require("node:fs");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

// `cancelWhen` names a file; the call is cancelled once that exists.
async function call(client, { cancelWhen, ...params }) {
  const abort = new AbortController();
  const watch = setInterval(() => cancelWhen && fs.existsSync(cancelWhen) && abort.abort(), 20);
  try {
    return await client.callTool(params, undefined, { signal: abort.signal });
  } catch (error) {
    return abort.signal.aborted ? { cancelled: true } : { error: error.code };
  } finally {
    clearInterval(watch);
  }
}

async function main() {
  const plan = JSON.parse(fs.readFileSync(0, "utf8"));
  const seen = { questions: [], results: [], errors: [] };
  const capabilities = plan.answers ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities });
  client.onerror = (error) => seen.errors.push(String(error));
  if (plan.answers) {
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      seen.questions.push(params.message);
      return plan.answers.shift();
    });
  }
  const [command, ...args] = plan.server;
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  seen.server = client.getServerVersion();
  seen.tools = (await client.listTools()).tools;
  for (const params of plan.calls) seen.results.push(await call(client, params));
  await client.ping();
  await client.close();
  console.log(JSON.stringify(seen));
}

main();

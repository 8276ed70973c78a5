// Makes the tool calls that arrive on stdin, one a line, with the official TypeScript client.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const env = process.env as Record<string, string>;
const transport = new StdioClientTransport({ command: process.argv[2], args: ["mcp", "serve"], env });
const client = new Client({ name: "typescript", version: "1" });
await client.connect(transport);
await client.listTools();
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();

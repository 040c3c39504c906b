/** A stand-in for cursor-agent: it asks the fake model, and prints the stream of Cursor's manual. */

const [url, ...args] = Deno.args;
const valueOf = (flag) => args.includes(flag) ? args[args.lastIndexOf(flag) + 1] : undefined;
const session_id = crypto.randomUUID();
const print = (event) => console.log(JSON.stringify({ ...event, session_id }));
const textMessage = (role, text) => ({ role, content: [{ type: "text", text }] });

function fail(message) {
  console.error(`Error: ${message}`);
  Deno.exit(1);
}

async function ask(model, messages) {
  const response = await fetch(`${url}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": Deno.env.get("CURSOR_API_KEY") },
    body: JSON.stringify({ model, messages, args }),
  });
  if (response.status === 401) fail("Authentication required.");
  if (!response.ok) fail((await response.json()).error.message);
  return (await response.text()).match(/(?<=^data: ).*/gm).map((data) => JSON.parse(data));
}

function runShell(command) {
  if (valueOf("--mode") === "ask" || !args.includes("--force")) return { rejected: { command } };
  const { code, stdout } = new Deno.Command("sh", { args: ["-c", command] }).outputSync();
  return { success: { exitCode: code, stdout: new TextDecoder().decode(stdout) } };
}

if (!args.includes("--trust")) fail("Workspace trust required.");
const model = valueOf("--model") ?? "priced";
const messages = [textMessage("user", await new Response(Deno.stdin.readable).text())];
print({ type: "system", subtype: "init", model });
print({ type: "user", message: messages[0] });

const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
let result = "";
while (true) {
  const events = await ask(model, messages);
  const opening = events[0].message.usage;
  usage.inputTokens += opening.input_tokens;
  usage.cacheReadTokens += opening.cache_read_input_tokens;
  usage.cacheWriteTokens += opening.cache_creation_input_tokens;
  usage.outputTokens += events.at(-2).usage.output_tokens;

  const joined = (field) => events.map(({ delta }) => delta?.[field] ?? "").join("");
  result += joined("text");
  if (joined("text")) {
    print({ type: "assistant", message: textMessage("assistant", joined("text")) });
  }
  if (!joined("partial_json")) break;

  const call = { args: JSON.parse(joined("partial_json")) };
  print({ type: "tool_call", subtype: "started", tool_call: { shellToolCall: call } });
  call.result = runShell(call.args.command);
  messages.push(textMessage("tool", JSON.stringify(call.result)));
  print({ type: "tool_call", subtype: "completed", tool_call: { shellToolCall: call } });
}
print({ type: "result", subtype: "success", is_error: false, result, usage });

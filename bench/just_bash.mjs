// Serves just-bash to shells.py: one JSON request a line, timed on this side of the pipe.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { Bash } = createRequire(`${process.cwd()}/`)("just-bash");
const counts = "CommandCount LoopIterations AwkIterations SedIterations JqIterations".split(" ");
const executionLimits = Object.fromEntries(counts.map((name) => [`max${name}`, 1e9]));
const cpuMilliseconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
let bash;

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.files) {
    bash = new Bash({ files: request.files, cwd: "/workspace", executionLimits });
    continue;
  }
  const now = request.cpu ? cpuMilliseconds : () => performance.now();
  const began = now();
  const result = await bash.exec(request.command).catch(() => ({ stdout: "" }));
  console.log(JSON.stringify([result.stdout, (now() - began) / 1000]));
}

// Serves just-bash to shells.py: one JSON request a line, timed on this side of the pipe.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { Bash } = createRequire(`${process.cwd()}/`)("just-bash");
const counts = "CommandCount LoopIterations AwkIterations SedIterations JqIterations".split(" ");
const executionLimits = Object.fromEntries(counts.map((name) => [`max${name}`, 1e9]));
let bash;

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.files) {
    bash = new Bash({ files: request.files, cwd: "/workspace", executionLimits });
    continue;
  }
  const began = performance.now();
  const result = await bash.exec(request.command).catch(() => ({ stdout: "" }));
  console.log(JSON.stringify([result.stdout, (performance.now() - began) / 1000]));
}

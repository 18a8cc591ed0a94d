// wakeup_graphile.js add|work DSN: see wakeup.py.
const readline = require("node:readline");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

const [role, connectionString] = process.argv.slice(2);
const options = { logger: new Logger(() => () => {}), connectionString };
const now = () => Number(process.hrtime.bigint()) / 1e9;

async function add() {
  const utils = await makeWorkerUtils(options);
  await utils.migrate();
  console.log(connectionString);
  for await (const _ of readline.createInterface({ input: process.stdin })) {
    const started = now();
    await utils.addJob("noop");
    console.log(started, now());
  }
}

if (role === "add") add();
else run({ ...options, taskList: { noop: () => console.log(now()) } });

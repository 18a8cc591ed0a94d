// drain_graphile.js SET_UP DSN TASKS BATCH: prints the seconds from a worker's start to its last stored completion.
//
// Graphile Worker has two ways to take BATCH jobs at once: that many concurrent jobs, each fetched and completed by
// itself, or a local queue of that size with batched completions. The set-ups are each of them, and both together.
const assert = require("node:assert");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

const [setUp, connectionString] = process.argv.slice(2);
const [tasks, batch] = process.argv.slice(4).map(Number);
// The figures on its performance page come from 24 concurrent jobs, 25 connections and delays of 0.
const batching = { localQueue: { size: batch }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
const worker = {
  concurrency: { concurrentJobs: batch },
  "local-queue": { concurrentJobs: 1, ...batching },
  both: { concurrentJobs: Math.min(batch, 24), ...batching },
}[setUp];
const options = { logger: new Logger(() => () => {}), preset: { worker: { connectionString, maxPoolSize: 25, ...worker } } };

async function drain() {
  const utils = await makeWorkerUtils(options);
  const query = (text) => utils.withPgClient(async (client) => (await client.query(text)).rows[0]);
  await utils.migrate();
  await utils.addJobs(Array.from({ length: tasks }, () => ({ identifier: "noop", payload: {} })));
  await query("VACUUM ANALYZE");
  await query("CHECKPOINT");
  assert(!(await query("SELECT FROM pg_class WHERE relpersistence = 'u'")));

  const CLOCK = "SELECT extract(epoch FROM clock_timestamp()) AS seconds";
  const started = await query(CLOCK);
  let handled = 0;
  let onLast;
  const allHandled = new Promise((resolve) => (onLast = resolve));
  const noop = () => void (++handled === tasks && onLast());
  const runner = await run({ ...options, taskList: { noop } });
  await allHandled;
  // A completed job is deleted and leaves no time behind. So the end is the start of the first look that finds none.
  let ended;
  while (!ended) {
    ended = await query(
      "SELECT extract(epoch FROM statement_timestamp()) AS seconds WHERE NOT EXISTS (SELECT FROM graphile_worker._private_jobs)",
    );
  }
  await runner.stop();
  await utils.release();
  assert.equal(handled, tasks);
  return ended.seconds - started.seconds;
}

drain().then(console.log);

// Reports that are large or damaged, made from a real trial's files. Times are printed, and never judged.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { desk, focused, open, openTrial, row, scaleproof, write } from "./support.js";

const CLOUDS = ["hetzner", "azure", "oci", "oci-instance-pools"];
let real;

before(() => {
  scaleproof(
    "run capacity/falls-back-when-sold-out --cloud azure --set defect=never-backs-off --out real",
    1,
  );
  const report = JSON.parse(readFileSync(join(desk, "real/report.json")));
  const timeline = readFileSync(join(desk, "real", report.trials[0].folder, "timeline.jsonl"), "utf8");
  real = { report, timeline };
});

function realEntries() {
  const lines = real.timeline.trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

/** Makes a report with a trial for each of `changes`, which can also give it a `timeline`. */
function generate(t, folder, changes) {
  let bytes = 0;
  const trials = changes.map(({ timeline, ...change }, position) => {
    if (timeline !== undefined) write(`${folder}/trials/${position}/timeline.jsonl`, timeline);
    bytes += timeline?.length ?? 0;
    const trial = { ...real.report.trials[0], folder: `trials/${position}`, ...change };
    return { ...trial, name: trial.case };
  });
  write(`${folder}/report.json`, JSON.stringify({ ...real.report, trials }));
  const start = performance.now();
  scaleproof(`report ${folder} --out ${folder}`, 1);
  const megabytes = (count) => `${(count / 1e6).toFixed(2)} MB`;
  const size = megabytes(statSync(join(desk, folder, "index.html")).size);
  t.diagnostic(
    `${megabytes(bytes)} of timelines, ${size} of HTML, in ${Math.round(performance.now() - start)} ms`,
  );
}

/** Prints how long `act` takes until its result is drawn, and how much of that the page's main thread worked. */
async function timed(t, page, what, act) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const start = performance.now();
  await act();
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const elapsed = Math.round(performance.now() - start);
  const { metrics } = await session.send("Performance.getMetrics");
  const busy = Math.round(1000 * metrics.find(({ name }) => name === "TaskDuration").value);
  t.diagnostic(`${what}: ${elapsed} ms, with ${busy} ms of CPU`);
  await session.detach();
}

test("500 trials", async (t) => {
  const verdicts = ["pass", "fail", "pass", "known-failure", "pass", "error", "unsupported"];
  const changes = Array.from({ length: 500 }, (_, n) => ({
    case: `area-${n % 20 < 4 ? "a" : "b"}/case-${Math.floor(n / 4)}`,
    cloud: CLOUDS[n % 4],
    verdict: verdicts[n % 7],
    timeline: real.timeline,
  }));
  generate(t, "many", changes);
  const page = await open(t, "many");
  await timed(t, page, "load", () => page.reload());
  assert.equal(await page.locator("#grid a").count(), 500);
  await timed(t, page, "filter", () => page.getByLabel("Filter by text").fill("area-b"));
  assert.equal(await page.locator("#shown").innerText(), "Showing 400 of 500 trials");
  await timed(t, page, "open a trial", () => openTrial(page, "case-2 on azure"));
});

test("a trial of 10,000 calls", async (t) => {
  const entries = realEntries();
  const end = entries.pop();
  const calls = Array.from({ length: 10_000 }, (_, n) => {
    const call = {
      method: "GET",
      target: `cloud.test/machines/${n}`,
      status: n % 10 ? 200 : 429,
      kind: "read",
    };
    return { seconds: end.seconds * (n / 10_000) ** 0.7, event: { cloud: { call } } };
  });
  const all = [...entries.filter(({ event }) => event.cloud?.call === undefined), ...calls, end];
  const timeline = all
    .toSorted((a, b) => a.seconds - b.seconds)
    .map((entry) => JSON.stringify(entry))
    .join("\n");
  generate(t, "busy", [{ timeline }]);
  const page = await open(t, "busy");
  await timed(t, page, "open the trial", () => openTrial(page, "on azure"));
  const reads = row(page, "Cloud calls, Reads");
  assert.equal(await reads.locator(".note").innerText(), "1,000 of 10,000 refused");
  const counts = () =>
    reads.locator("button").evaluateAll((marks) => marks.map((mark) => Number.parseInt(mark.ariaLabel, 10)));
  const sum = (numbers) => numbers.reduce((a, b) => a + b);
  assert.ok((await counts()).length < 400, "calls share marks");
  assert.equal(sum(await counts()), 10_000);
  await timed(t, page, "select a mark", () => reads.locator(".bar").last().click());
  assert.match(await page.locator(".inspector").innerText(), /machines\/9999 → 200/);
  for (let times = 0; times < 5; times++) await page.keyboard.press("+");
  await timed(t, page, "zoom to 64×", () => page.keyboard.press("+"));
  assert.ok((await counts()).length < 1500, "only marks near sight are drawn");
  await timed(t, page, "go to the row's start", () => page.keyboard.press("Home"));
  await reads
    .getByRole("button", { name: /at 0\.1\d s$/ })
    .first()
    .waitFor();
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator(".inspector").innerText(), /machines\/1 → 200/);
});

test("a mark that a zoom splits keeps what it showed selected", async (t) => {
  const entries = realEntries();
  // All events share a mark at first, and the first is apart from the last at 64×.
  const timeline = entries
    .map(({ event }, n) => JSON.stringify({ seconds: event === "end" ? 300 : Math.min(n / 50, 1), event }))
    .join("\n");
  generate(t, "crowded", [{ timeline }]);
  for (const [name, shown] of [
    ["Pods, web", /^2 running, 2 pending/],
    ["Case, Steps", /^the step on line \d+ failed/],
  ]) {
    const page = await open(t, "crowded");
    await openTrial(page, "on azure");
    const marks = row(page, name).locator("button");
    assert.equal(await marks.count(), 1);
    await marks.focus();
    for (let times = 0; times < 6; times++) await page.keyboard.press("+");
    assert.ok((await marks.count()) > 1);
    assert.match(await focused(page), shown);
  }
});

test("a timeline that is missing, empty or cut off breaks nothing", async (t) => {
  generate(t, "damaged", [
    { case: "a/missing" },
    { case: "a/empty", timeline: "" },
    { case: "a/cut", timeline: real.timeline.slice(0, real.timeline.length / 2) },
    { case: "a/cut", timeline: real.timeline },
  ]);
  const expected = {
    "#a/missing@azure": /left no timeline/,
    "#a/empty@azure": /cut off at 0\.00 s/,
    "#a/cut@azure": /Pool preferred.*cut off at [1-9]/s,
    "#a/cut@azure~2": /✕ failed at/,
  };
  for (const [fragment, text] of Object.entries(expected)) {
    const page = await open(t, "damaged", { fragment });
    await page.locator("dialog").filter({ hasText: text }).waitFor();
  }
});

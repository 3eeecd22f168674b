// The pages of unusual runs: hostile text, variants, repeats, defects and an interruption.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { BUILT, desk, open, openTrial, row, scaleproof, shownTrials, write } from "./support.js";

const MARKUP = `</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>"'&amp;]]>`;

async function assertNoMarkup(page) {
  assert.equal(await page.locator("img, script:not([type])").count(), 0);
}

test("text from a case and from a cloud call stays text", async (t) => {
  const error = { hetzner: { status: 412, code: `${MARKUP}\x1b\0`, message: "no" } };
  const steps = [
    { fault: { create: "out-of-capacity", error } },
    { deploy: { name: "web", cpu: "1500m" } },
    { eventually: { pods: { of: "web", running: 1 } }, within: "react" },
  ];
  const hostile = { claim: `${MARKUP}\x07\u2028\u202e.`, level: "extended", pools: { a: {} }, steps };
  write(`odd/<b>"50%#?.yaml`, JSON.stringify(hostile).replace("\u2028", "\\u2028"));
  scaleproof("run ./odd --cloud hetzner --out hostile", 1);
  const page = await open(t, "hostile");
  await openTrial(page, `odd/<b>"50%#? on hetzner: fail`);
  await page.reload();
  assert.equal(await page.locator(".lead").textContent(), `${MARKUP} \\u{2028}\\u{202e}.`);
  assert.match(await row(page, "Case, Fault").innerText(), /<\/script><!--/);
  await row(page, "Cloud calls, Writes").locator(".refused").first().click();
  assert.ok((await page.locator(".inspector").textContent()).includes(`412 ${MARKUP}\\u{1b}\\u{0}`));
  const timeline = await page.getByRole("link", { name: "timeline.jsonl" }).evaluate((link) => link.href);
  assert.ok(existsSync(new URL(timeline)), timeline);
  await assertNoMarkup(page);
});

test("text from a profile and from a subject's log stays text", async (t) => {
  const durations = {
    loop: "50ms",
    react: "1s",
    provision: "1s",
    idle: "1s",
    backoff: "1s",
    notice: "0s",
    startup: "1s",
  };
  const files = { "subject.sh": `echo loop; cat <<'END'\n${MARKUP}\nEND\nprintf '\\377\\033[2J'; exit 7` };
  const settings = [{ durations, args: "subject.sh", files }];
  const profile = {
    name: MARKUP,
    program: "sh",
    clouds: ["hetzner"],
    heartbeat: { log: "^loop$" },
    settings,
  };
  write("subject.yaml", JSON.stringify(profile));
  scaleproof("run from-zero/grows --subject subject.yaml --out crashed", 1);
  const page = await open(t, "crashed");
  assert.equal(await page.locator("#subject").textContent(), MARKUP);
  await openTrial(page, "from-zero/grows");
  assert.ok((await page.locator("dialog").textContent()).includes(MARKUP));
  await page.locator(".mark.exit").click();
  assert.match(await page.locator(".inspector").innerText(), /the subject ended .*7/);
  await assertNoMarkup(page);
});

test("each variant has a row, and its repeats share a cell", async (t) => {
  write(
    "mine/grows.yaml",
    `claim: It grows.
level: core
for-each: {pods: ["1", "2"]}
pools: {a: {}}
steps:
  - deploy:
      name: web
      replicas: $pods
  - eventually: {pods: {of: web, running: {at-least: 1}}}
    within: 2 * react
`,
  );
  scaleproof("run ./mine --cloud hetzner --repeat 2 --jobs 1 --out repeats", 0);
  const page = await open(t, "repeats", { fragment: "#mine/grows[pods=2][run=1]@hetzner" });
  assert.equal(await page.locator("h2").innerText(), "mine/grows[pods=2][run=1] on hetzner");
  assert.deepEqual(await page.locator(".name").allInnerTexts(), ["mine/grows[pods=1]", "mine/grows[pods=2]"]);
  assert.deepEqual(await page.locator("#grid td .note").allInnerTexts(), ["2 pass", "2 pass"]);
});

test("each defect of `prove` has a row, and shows where it was caught", async (t) => {
  scaleproof("prove from-zero/grows --cloud hetzner --jobs 2 --out proof", 0);
  const page = await open(t, "proof");
  const names = ["", "[defect=buys-one-extra]", "[defect=inert]"].map((label) => `from-zero/grows${label}`);
  assert.deepEqual(await page.locator(".name").allInnerTexts(), names);
  await openTrial(page, "buys-one-extra");
  assert.match(await page.locator(".ending").textContent(), /^✓ defect caught at/);
  assert.match(await page.locator("tr.blamed").innerText(), /always: /);
});

test("a run removes the earlier page, and writes its own even if it is interrupted", async (t) => {
  write("stopped/index.html", "an earlier run's");
  write("stopped/report.json", JSON.stringify({ scaleproof: "0.1.0" }));
  const words = "run capacity/falls-back-when-sold-out --cloud hetzner --set defect=inert --out stopped";
  const run = spawn(join(BUILT, "scaleproof"), words.split(" "), { cwd: desk, stdio: "ignore" });
  const exit = once(run, "exit");
  while (run.exitCode === null && !existsSync(join(desk, "stopped/trials"))) await setTimeout(20);
  const stale = existsSync(join(desk, "stopped/index.html"));
  run.kill("SIGINT");
  assert.deepEqual([stale, (await exit)[0]], [false, 3]);
  const page = await open(t, "stopped");
  assert.deepEqual(await shownTrials(page), ["capacity/falls-back-when-sold-out on hetzner: error"]);
});

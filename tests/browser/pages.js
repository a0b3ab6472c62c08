// Drives the pages in the folder PAGES, which `tests/suite/pages.rs` makes.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const MARKUP = "<img src=x onerror=alert(1)><!--";

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
after(() => browser.close());

const report = (name) => JSON.parse(readFileSync(join(process.env.PAGES, name), "utf8"));
const grouped = (number) => number.toLocaleString("en-US");
const total = (stalls) => Object.values(stalls).reduce((sum, cycles) => sum + cycles);

/** Any error, dialog or request for another file fails the test. */
function pageTest(title, name, body) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1300, height: 900 }, offline: true });
    const url = pathToFileURL(join(process.env.PAGES, name)).href;
    const mishaps = [];
    page.on("pageerror", (error) => mishaps.push(error.stack));
    page.on("console", (message) => mishaps.push(message.text()));
    page.on("dialog", (dialog) => mishaps.push(dialog.message()));
    page.on("request", (request) => request.url() === url || mishaps.push(request.url()));
    await page.goto(url);
    assert.deepEqual(mishaps, []);
    await body(page);
    assert.equal(await page.locator("img").count(), 0);
    assert.doesNotMatch(await page.innerText("body"), /NaN|undefined|Infinity|null/);
    assert.deepEqual(mishaps, []);
    await page.close();
  });
}

async function shownCycles(page) {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  return (await page.innerText(".range")).replaceAll(",", "").match(/\d+/g).map(Number);
}

pageTest("the summary has the report's figures, and advice leads to its line", "collatz.html", async (page) => {
  const [launch] = report("collatz.json").launches;
  assert.equal(await page.innerText(".figure .value"), grouped(launch.cycles));
  assert.deepEqual(
    await page.locator(".advice h4").allInnerTexts(),
    launch.advice.map(({ title }) => title),
  );
  await page.click(".advice button");
  assert.match(await page.textContent(".source .chosen"), /19\s+vbeq/);
  assert.match(await page.textContent(".listing .related"), /vbeq/);
  const line = launch.by_line.find((row) => row.line === 19 && row.file.endsWith("collatz.s"));
  assert.ok((await page.innerText(".inspector")).includes(`${line.branch.divergent} of ${line.branch.executed}`));
});

pageTest("source stays text, and a wait can be charged either way", "collatz.html", async (page) => {
  assert.ok((await page.textContent(".source")).includes(`join # </script>${MARKUP}`));
  const row = report("collatz.json").launches[0].by_pc.find(({ cost, stalls }) => total(cost) !== total(stalls));
  await page
    .locator(".listing .ran", { hasText: row.pc.slice(2) })
    .first()
    .click();
  assert.ok((await page.innerText(".inspector p")).startsWith(`${grouped(total(row.cost))} warp cycles`));
  await page.selectOption("#code select", { index: 1 });
  assert.ok((await page.innerText(".inspector p")).startsWith(`${grouped(total(row.stalls))} warp cycles`));
});

pageTest("the timeline zooms, pans and names what is under the pointer", "collatz.html", async (page) => {
  const canvas = page.locator("canvas");
  const [, end] = await shownCycles(page);
  assert.equal(end, report("collatz.json").launches[0].cycles + 1);
  for (let zooms = 0; zooms < 3; zooms++) await canvas.dblclick({ position: { x: 400, y: 88 } });
  const [from, to] = await shownCycles(page);
  assert.ok(from > 0 && Math.abs(to - from - end / 64) <= 1);
  await canvas.hover({ position: { x: 500, y: 88 } });
  assert.match(await page.innerText(".tip"), /slot 0: group 0, warp 0\s+cycle [\d,]+[^]*100%[^]*\.s:\d+/);
  await canvas.press("d");
  assert.ok((await shownCycles(page))[0] > from);
  await page.getByLabel("Show all").click();
  assert.deepEqual(await shownCycles(page), [0, end]);
});

pageTest("the timeline's bins add up to the launch's stalls", "reduce.html", async (page) => {
  const { legend, launches } = JSON.parse(await page.textContent("#data"));
  const { timeline, stalls, warp_cycles } = launches[0].detail;
  assert.ok(timeline.bin_cycles > 1);
  legend.families.forEach(({ key }, layer) => {
    const characters = timeline.tracks.flatMap(({ shares }) =>
      [...shares].filter((_, at) => at % legend.families.length === layer),
    );
    const steps = total(characters.map((character) => character.charCodeAt(0) - timeline.zero));
    const exact = total(legend.causes.filter(({ family }) => family === key).map((cause) => stalls[cause.key]));
    assert.ok(Math.abs((steps / timeline.steps) * timeline.bin_cycles - exact) < warp_cycles / 1000, key);
  });
});

pageTest("every launch has its memory, roofline and changes", "reduce.html", async (page) => {
  for (const [index, launch] of report("reduce.json").launches.entries()) {
    await page.selectOption("nav select", { index });
    assert.ok((await page.textContent(".hierarchy")).includes(`${grouped(launch.memory.requests)} requests`));
    assert.equal(await page.locator("#memory tbody tr").count(), launch.buffers.length);
    assert.equal(await page.locator("#roofline circle").count(), 4);
    assert.match(await page.innerText("#changes"), /flush_at_group_end\s+false\s+true/);
  }
  await page.setViewportSize({ width: 420, height: 800 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

pageTest("ten million instructions make a small page, and a kernel's name stays text", "long.html", async (page) => {
  assert.equal(await page.innerText("h1"), MARKUP);
  assert.match(await page.innerText(".figure .note"), /^10,2\d\d,\d{3} warp instructions/);
  assert.ok(readFileSync(join(process.env.PAGES, "long.html")).length < 3e6);
  await page.getByLabel("Zoom in").click();
  assert.ok((await shownCycles(page))[0] > 0);
});

pageTest("a cut that misses the launch says so", "late.html", async (page) => {
  assert.match(await page.innerText("#timeline"), /ends before cycle 99,999/);
});

pageTest("a sweep's page has every point, and plots any two dimensions", "sweep.html", async (page) => {
  const { points } = report("sweep.json");
  const rows = page.locator("#points tbody tr");
  assert.equal(await rows.count(), points.length);
  assert.match(await rows.first().innerText(), /<img src=x[^]*needs 8 warps/);
  const ran = points.filter(({ totals }) => totals);
  await page.getByRole("button", { name: "Cycles" }).click();
  assert.ok((await rows.first().innerText()).includes(grouped(Math.min(...ran.map(({ totals }) => totals.cycles)))));

  const dots = (input) => 2 * ran.filter((point) => point.input === input).length;
  assert.equal(await page.locator("#plots circle").count(), dots(`${MARKUP}.toml`));
  await page.getByLabel("with input at").selectOption("reduce.toml");
  assert.equal(await page.locator("#plots circle").count(), dots("reduce.toml"));
});

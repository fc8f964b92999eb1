import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { BROKEN, report, SOUND } from "./plugin.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, timeout: 300_000 });
after(() => browser.close());

/** Opens a report. The test fails if the page logs an error or asks for anything else. */
async function open(t, html, options = {}) {
  const url = "http://localhost/report.html";
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  await page.route("**", (route) => {
    if (route.request().url() === url) return route.fulfill({ body: html, contentType: "text/html" });
    complaints.push(route.request().url());
    return route.abort();
  });
  await page.goto(url);
  t.after(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  return page;
}

const resources = (page) => page.getByRole("grid").getByRole("rowheader").allTextContents();

test("the matrix opens on its gap, and the keys move through it", async (t) => {
  const page = await open(t, report(`check ${BROKEN} -o html`));
  const detail = page.locator(".detail");
  assert.match(await detail.innerText(), /list watch namespaces.*bound only by RoleBindings/s);
  await page.locator("td[aria-selected=true]").focus();
  await page.keyboard.press("ArrowDown");
  assert.ok((await detail.locator("h3").innerText()).endsWith((await resources(page))[1]));
});

test("the search and the switch narrow the matrix", async (t) => {
  const page = await open(t, report(`check ${BROKEN} -o html`));
  const all = await resources(page);
  await page.keyboard.press("/");
  await page.keyboard.type("secrets watch");
  assert.deepEqual(await resources(page), ["secrets"]);
  await page.getByRole("searchbox").fill("");
  assert.deepEqual(await resources(page), all);
  await page.getByRole("switch").check();
  const gaps = await resources(page);
  assert.ok(gaps.includes("namespaces") && !gaps.includes("secrets"));
});

test("a scan opens with its workloads, the broken one first, and each leads to its matrix", async (t) => {
  const page = await open(t, report(`scan -A ${SOUND} ${BROKEN} -o html`));
  const rows = page.locator("main > :first-child tbody tr");
  assert.deepEqual(await rows.locator("td:first-child").allTextContents(), ["FAIL", "PASS"]);
  const healthy = page.locator("details", { hasText: "deploy/habitat-operator" });
  assert.equal(await healthy.getAttribute("open"), null);
  await rows.last().getByRole("link").click();
  await healthy.getByRole("grid").waitFor();
  assert.ok((await healthy.getByRole("rowheader").count()) > 0);
});

test("what is optional is folded away, and takes no workload's matrix", async (t) => {
  const alone = await resources(await open(t, report(`check ${SOUND} -o html`)));
  const page = await open(t, report(`scan -A ${SOUND} ${BROKEN} -o html`));
  const folded = page.locator(".subject").first().locator("details");
  assert.equal(await folded.getAttribute("open"), null);
  await page.getByRole("link", { name: "deploy/habitat-operator" }).click();
  await page.getByRole("grid").waitFor();
  assert.deepEqual(await resources(page), alone);
});

test("the verdict and the cause need no JavaScript", async (t) => {
  const page = await open(t, report(`check ${BROKEN} -o html`), { javaScriptEnabled: false });
  assert.match(await page.locator("body").innerText(), /^FAIL: 2 gaps.*bound only by RoleBindings/s);
});

test("markup in a name stays text", async (t) => {
  const name = "<img/src=x><script>throw(1)</script>";
  const page = await open(t, report(`check ${SOUND} -o html --need`, `get:/${name}`));
  assert.ok((await resources(page)).includes(`/${name}`));
  assert.equal(await page.locator("img").count(), 0);
});

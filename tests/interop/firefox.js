// The main journeys of the web app in Firefox, which Playwright cannot drive as Debian ships it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import puppeteer from "puppeteer-core";

const { SITE, EMAIL, PASSWORD, FIREFOX } = process.env;
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: FIREFOX,
  extraPrefsFirefox: {
    "network.dns.disabled": true,
    "network.proxy.type": 0,
  },
});
const page = await browser.newPage();
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));

const shows = (words) => page.locator(`::-p-text(${JSON.stringify(words)})`).wait();
const type = (name, text) => page.locator(`main [name=${name}]`).fill(text);
const press = (label) =>
  page.locator(`::-p-xpath(//main//*[self::button or self::a or self::label][normalize-space()="${label}"])`).click();
const open = (path) => page.goto(SITE + path);

async function paste() {
  await page.keyboard.down("Control");
  await page.keyboard.press("v");
  await page.keyboard.up("Control");
}

try {
  await open("/app/");
  await type("email", EMAIL);
  await type("password", PASSWORD);
  await press("Sign in");
  await shows("New memory");

  for (const [title, body] of [["Kettle", "It is red."], ["Tea", "Boil the [[Kettle]] for oolong."]]) {
    await open("/app/new");
    await type("title", title);
    await type("body", body);
    await press("Save");
    await shows("Saved.");
  }
  await press("Kettle");
  await shows("Linked from (1)");
  await press("Edit");
  await type("body", "It is green.");
  await press("Save");
  await shows("Saved.");
  await open("/app/graph");
  await page.locator("main canvas, main svg circle").wait();

  await open("/app/");
  await type("q", "oolong");
  await page.locator("mark").wait();
  await press("Select this page");
  await press("Move to trash");
  await shows("Moved 1 item to the trash.");
  await press("Undo this change");
  await shows("Undone for 1 item.");

  writeFileSync("tea.bin", "tea");
  await open("/app/files");
  await (await page.$("input[type=file]")).uploadFile(resolve("tea.bin"));
  await press("Upload");
  await shows("Uploaded.");

  const secret = "first line\nsecond line";
  await open("/app/secrets/new");
  await type("title", "Forge");
  await type("password", secret);
  await press("Save");
  await press("Copy");
  await shows("Copied");
  assert(!(await page.content()).includes("second line"));

  await page.locator("a[lang=zh-Hans]").click();
  await shows("退出登录");
  await open("/app/new");
  await page.locator("[name=body]").click();
  await paste();
  assert.equal(await page.$eval("[name=body]", (box) => box.value), secret);

  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}

// The built page in Chromium. Run `npm run build` first.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";

import { ADDRESS, Visitor } from "./visitor.mjs";
import { browser, bytesOf, CLASSIFIER, FIXED, IN_PLACE, LOG, sample, SOLVER, visit, withCrlf } from "./visits.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";

describe("editing", () => {
  visit("it opens on an example, with colours, shapes and its finding in the text", async (visitor) => {
    assert.equal(await visitor.verdict(), "1 error");
    await visitor.sees(".cm-lintRange-error", '"conv1"');
    await visitor.sees(".token-string", '"Deconvolution"');
    await visitor.sees(".cm-line", /top: "conv1"4×16×16×16/);
  });

  visit("the founding faults are a click away", async (visitor) => {
    const faults = {
      "Batch too large": "gpu-memory-budget",
      "SSD threshold": "confidence-threshold",
      "In-place layer": "in-place-shape-change",
    };
    for (const [name, rule] of Object.entries(faults)) {
      await visitor.page.getByRole("link", { name }).click();
      await visitor.sees("#finding-list .rule", rule);
    }
    await visitor.page.getByRole("link", { name: "A correct model" }).click();
    await visitor.sees("#verdict", "No findings");
  });

  visit("findings follow the typing, with errors first", async (visitor) => {
    await visitor.open({ "ssd.prototxt": sample("faulty/ssd_high_threshold.prototxt") });
    await visitor.typeAtEnd('layer { name: "late" type: "ReLU" bottom: "nothing" top: "late" }');
    await visitor.verdict();
    const severities = await visitor.page.locator(".severity").allTextContents();
    assert.deepEqual(severities.slice(0, 2), ["error", "warning"]);
    await visitor.sees(".cm-lintRange-error", '"nothing"');
  });

  visit("a fix from the list, from the text or by Fix all is one step to undo", async (visitor) => {
    const { page } = visitor;
    const fromTheText = async () => {
      await page.hover(".cm-lintRange-error");
      await page.click(".cm-diagnosticAction");
    };
    for (const fix of [() => page.click(".fix"), fromTheText, () => visitor.press("Fix all")]) {
      await fix();
      await visitor.sees("#verdict", "No findings");
      assert.deepEqual(Object.values(await visitor.texts()), [FIXED]);
      await visitor.press("Undo");
      assert.equal(await visitor.verdict(), "1 error");
      assert.deepEqual(Object.values(await visitor.texts()), [IN_PLACE]);
    }
  });

  visit("a fix in two files is undone and redone in both", async (visitor) => {
    const files = {
      "train_val.prototxt": sample("faulty/batch_too_large.prototxt"),
      "solver.prototxt": withCrlf(SOLVER),
    };
    await visitor.open(files);
    await visitor.page.click("#memory-tab");
    await visitor.page.fill("#vram", "2GiB");
    await visitor.page.keyboard.press("Enter");
    await visitor.page.locator("#finding-list .finding", { hasText: "gpu-memory-budget" }).locator(".fix").click();
    const fixed = await visitor.texts();
    assert.doesNotMatch(fixed["train_val.prototxt"] ?? "batch_size: 128", /batch_size: 128/);
    assert.match(fixed["solver.prototxt"] ?? "", /iter_size: \d+\r\n/);
    await visitor.press("solver.prototxt");
    await visitor.sees(".cm-line", "iter_size:");
    await visitor.press("train_val.prototxt");
    await visitor.press("Undo");
    assert.deepEqual(await visitor.texts(), files);
    await visitor.page.locator(".cm-content").press("Control+y");
    assert.deepEqual(await visitor.texts(), fixed);
  });

  visit("Format lays the text out, and refuses a syntax error", async (visitor) => {
    await visitor.open({ "net.prototxt": withCrlf('layer{\nname:"a"   type:"ReLU"}') });
    const formatted = withCrlf('layer {\n  name: "a"\n  type: "ReLU"\n}\n');
    await visitor.press("Format");
    await visitor.page.locator("#undo:enabled").waitFor();
    assert.deepEqual(await visitor.texts(), { "net.prototxt": formatted });
    await visitor.typeAtEnd("layer {");
    await visitor.press("Format");
    await visitor.sees("#notice.error", "no closing }");
    assert.deepEqual(await visitor.texts(), { "net.prototxt": `${formatted}layer {` });
  });

  visit("the graph and the text lead to each other", async (visitor) => {
    const { page } = visitor;
    await visitor.open({ "net.prototxt": `${IN_PLACE}input: "old" input_shape { dim: 1 }\n` });
    await page.locator('#graph[aria-busy="false"]').getByText("score", { exact: true }).first().click();
    await visitor.sees(".cm-activeLineGutter", "52");
    await page.locator(".cm-line", { hasText: "num_output: 16" }).click();
    await visitor.sees("#picture", 'name: "up1"');
  });

  visit("layers of one name lead to their own text and state", async (visitor) => {
    const { page } = visitor;
    const data = (/** @type {string} */ phase) =>
      `layer { name: "data" type: "Input" top: "data" include { phase: ${phase} } input_param { shape { dim: 1 } } }\n`;
    await visitor.open({ "net.prototxt": `name: "twins"\n${data("TRAIN")}${data("TEST")}` });
    const box = page.locator('#graph[aria-busy="false"]').getByText("data", { exact: true }).first();
    await box.click();
    await visitor.sees(".cm-activeLineGutter", "3");
    await page.locator(".cm-line", { hasText: "TRAIN" }).click({ position: { x: 80, y: 5 } });
    await visitor.sees("#picture", "line 2");
    await page.locator(".cm-line", { hasText: "twins" }).click();
    await box.click();
    await visitor.sees(".cm-activeLineGutter", "2");
  });

  visit("a name that is pasted into the picture's search is searched for", async (visitor) => {
    const search = visitor.page.getByPlaceholder("Find a layer");
    await search.click();
    await visitor.paste("relu2");
    await search.press("Enter");
    await visitor.sees(".cm-activeLineGutter", "46");
    assert.deepEqual(Object.values(await visitor.texts()), [IN_PLACE]);
  });

  visit("the keyboard reaches a fix and the panes, and the editor does not trap it", async (visitor) => {
    const { page } = visitor;
    await page.locator(".cm-content").focus();
    for (let presses = 0; presses < 8 && (await page.locator(".fix:focus").count()) === 0; presses++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await visitor.sees("#verdict", "No findings");
    await page.locator("#graph-tab").press("ArrowRight");
    await visitor.sees("#memory-total", "MiB");
  });
});

describe("files", () => {
  visit("CRLF, mixed endings and a BOM come back as they were, and findings keep their places", async (visitor) => {
    const saved = (/** @type {string} */ text) => `\uFEFF# 😀 网络\r\n# lone LF\n${withCrlf(text)}`;
    await visitor.open({ "net.prototxt": saved(IN_PLACE) });
    assert.deepEqual(await visitor.texts(), { "net.prototxt": saved(IN_PLACE) });
    const finding = visitor.page.locator("#finding-list .finding", { hasText: "in-place-shape-change" });
    await finding.locator(".message").click();
    await visitor.sees(".cm-activeLine .cm-lintRange-error", /^"conv1"$/);
    await finding.locator(".fix").click();
    await visitor.typeAtEnd("# one\n# two");
    assert.deepEqual(await visitor.texts(), { "net.prototxt": saved(`${FIXED}# one\n# two`) });
  });

  visit("a file that is not UTF-8 is checked, shown and given back, and never edited", async (visitor) => {
    const files = { "net.prototxt": Buffer.concat([Buffer.from([0x23, 0xcd, 0xf8, 0x0a]), Buffer.from(IN_PLACE)]) };
    await visitor.open(files);
    assert.deepEqual(await visitor.rules(), ["in-place-shape-change"]);
    await visitor.sees(".read-only", "not UTF-8");
    assert.equal(await visitor.page.locator(".fix").count(), 0);
    await visitor.typeAtEnd("x");
    assert.deepEqual(await visitor.download(), files);
  });

  visit("a dropped folder is one model, and comes back as an archive", async (visitor) => {
    const files = {
      "nets/train_val.prototxt": IN_PLACE,
      "solver.prototxt": SOLVER.replace("train_val", "nets/train_val"),
    };
    await visitor.drop([visitor.folderOf({ ...files, ".git/HEAD": "ref" })]);
    await visitor.seesFile("nets/train_val.prototxt");
    await visitor.press("solver.prototxt");
    await visitor.page
      .locator("#finding-list .finding", { hasText: "in-place-shape-change" })
      .locator(".message")
      .click();
    await visitor.seesFile("nets/train_val.prototxt");
    await visitor.press("solver.prototxt");
    await visitor.page.locator('#graph[aria-busy="false"]').getByText("score", { exact: true }).first().click();
    await visitor.seesFile("nets/train_val.prototxt");
    await visitor.sees(".cm-activeLineGutter", "52");
    assert.deepEqual(await visitor.texts(), files);
  });

  test("so is one in a browser without file handles, from a server", async (context) => {
    const server = createServer((request, response) => response.end(bytesOf(`web/dist${request.url}`))).listen(
      0,
      "127.0.0.1",
    );
    context.after(() => server.close());
    await once(server, "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    const prelude = () => void Reflect.deleteProperty(DataTransferItem.prototype, "getAsFileSystemHandle");
    const visitor = await Visitor.arrive(browser, context, { address: `http://127.0.0.1:${port}/index.html`, prelude });
    await visitor.drop([visitor.folderOf({ "nets/net.prototxt": FIXED, ".git/HEAD": "ref" })]);
    await visitor.seesFile("nets/net.prototxt");
    assert.deepEqual(await visitor.texts(), { "net.prototxt": FIXED });
  });

  visit("a chosen folder of many files gets a menu", async (visitor) => {
    const files = Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [`${number}/net.prototxt`, IN_PLACE]));
    await visitor.choose("A folder…", [visitor.folderOf(files)]);
    await visitor.sees("#verdict", "6 errors");
    await visitor.page.getByRole("combobox", { name: "File" }).selectOption("6/net.prototxt");
    await visitor.verdict();
    assert.match(await visitor.page.locator(".about").first().innerText(), /6\/net.prototxt:38/);
  });

  visit("dropped weights are checked against the net, and outlast a reload", async (visitor) => {
    const net = bytesOf("tests/stored/net.prototxt").toString().replace("num_output: 3", "num_output: 5");
    const weights = { "trained.caffemodel": bytesOf("tests/stored/trained.caffemodel") };
    await visitor.open({ "train_val.prototxt": net, "solver.prototxt": `${SOLVER}weights: "trained.caffemodel"\n` });
    const before = await visitor.rules();
    await visitor.drop([join(visitor.folderOf(weights), "trained.caffemodel")]);
    await visitor.press("trained.caffemodel");
    await visitor.sees(".cm-placeholder", "A binary file");
    await visitor.reload();
    const added = (await visitor.rules()).filter((rule) => !before.includes(rule));
    assert.match(added.join(), /weight/);
    assert.deepEqual((await visitor.download())["trained.caffemodel"], weights["trained.caffemodel"]);
  });

  visit("a net, its solver and a log can be pasted one after another", async (visitor) => {
    await visitor.paste(CLASSIFIER);
    await visitor.seesFile("net.prototxt");
    await visitor.paste(SOLVER);
    await visitor.seesFile("solver.prototxt");
    assert.match((await visitor.page.textContent("#finding-list")) ?? "", /train_val.prototxt/);
    await visitor.press("net.prototxt");
    await visitor.page.click("#files");
    await visitor.press("Rename this file…");
    await visitor.page.keyboard.type("train_val.prototxt\n");
    await visitor.sees("#verdict", "No findings");
    await visitor.page.locator(".cm-content").focus();
    await visitor.paste(LOG);
    await visitor.seesFile("train.log");
    assert.deepEqual(await visitor.texts(), {
      "train_val.prototxt": CLASSIFIER,
      "solver.prototxt": SOLVER,
      "train.log": LOG,
    });
  });

  visit("a dropped log gets triage and its curves, also in UTF-16", async (visitor) => {
    await visitor.drop([join(visitor.folderOf({ "run.txt": Buffer.from(`\uFEFF${LOG}`, "utf16le") }), "run.txt")]);
    await visitor.sees("#triage-result", /iteration 300/);
    const curves = visitor.page.getByAltText("Training curves");
    assert.ok(
      await curves.evaluate((/** @type {HTMLImageElement} */ image) => image.decode().then(() => image.naturalWidth)),
    );
    assert.equal(await visitor.verdict(), "A log");
  });

  visit("a dropped file that replaces an edited one leaves that a step back", async (visitor) => {
    await visitor.open({ "net.prototxt": IN_PLACE });
    await visitor.typeAtEnd("# mine");
    await visitor.drop([join(visitor.folderOf({ "net.prototxt": FIXED }), "net.prototxt")]);
    await visitor.sees("#verdict", "No findings");
    await visitor.page.goBack();
    await visitor.sees("#verdict", "1 error");
    assert.deepEqual(await visitor.texts(), { "net.prototxt": `${IN_PLACE}# mine` });
  });

  visit("too many files are refused", async (visitor) => {
    await visitor.drop([
      visitor.folderOf(Object.fromEntries(Array.from({ length: 5001 }, (_, number) => [`${number}.jpg`, ""]))),
    ]);
    await visitor.sees("#notice.error", "up to 5,000 files");
    assert.deepEqual(Object.values(await visitor.texts()), [IN_PLACE]);
  });
});

describe("settings", () => {
  visit(
    "the card and the batch size give the total, its parts and what fits",
    async (visitor) => {
      const { page } = visitor;
      await visitor.sees("#memory-total", /6.45 GiB.*Does not fit in 2.00 GiB.*fits is 3/);
      await visitor.sees("#memory-parts tr", /gradients.*2.68 GiB/);
      await visitor.press("Try 3");
      await visitor.sees("#memory-total", /batch size 3.*Would fit in/);
      await page.locator("#batch-slider").press("ArrowRight");
      await visitor.sees("#memory-total", /batch size 4.*(May|not) fit/);
      await page.selectOption("#gpu", "gtx1080ti");
      await visitor.sees("#memory-total", /on GTX 1080 Ti.*Would fit in/);
      assert.ok(!(await visitor.rules()).includes("gpu-memory-budget"));
      await page.locator(".chip", { hasText: "batch size 4" }).click();
      await visitor.sees("#memory-total", "batch size 128");
    },
    { address: `${ADDRESS}#batch` },
  );

  visit("a target adds its findings", async (visitor) => {
    await visitor.open({
      "deploy.prototxt": `${FIXED}layer { name: "spp" type: "SPP" bottom: "score" top: "spp" spp_param { pyramid_height: 2 } }`,
    });
    assert.equal(await visitor.verdict(), "No findings");
    await visitor.page.selectOption("#target", "ncnn");
    await visitor.sees("#finding-list .finding", "ncnn");
  });
});

describe("links and saved work", () => {
  visit("a link carries the files and the settings to another browser", async (visitor) => {
    const files = { "train_val.prototxt": withCrlf(`# 网络\n${CLASSIFIER}`), "solver.prototxt": SOLVER };
    await visitor.open(files);
    await visitor.page.selectOption("#target", "opencv");
    const other = await Visitor.arrive(browser, visitor.test, { address: await visitor.link() });
    assert.deepEqual(await other.texts(), files);
    assert.equal(await other.page.inputValue("#target"), "opencv");
    assert.deepEqual(await other.rules(), await visitor.rules());
  });

  visit("a text too large for a link is refused", async (visitor) => {
    await visitor.open({ "noise.txt": randomBytes(800_000).toString("base64").replace(/.{80}/g, "$&\n") });
    await visitor.press("Share");
    await visitor.sees("#notice.error", "too much for a link");
  });

  visit("a file can be added and removed, and saved work deleted", async (visitor) => {
    const { page } = visitor;
    page.on("dialog", (dialog) => dialog.accept());
    await visitor.open({ "net.prototxt": IN_PLACE });
    await page.click("#files");
    await visitor.press("New file…");
    await page.keyboard.press("Enter");
    await visitor.seesFile("solver.prototxt");
    await visitor.press("net.prototxt");
    await page.click("#files");
    await visitor.press("Remove this file…");
    await visitor.reload();
    assert.deepEqual(await visitor.texts(), { "solver.prototxt": "" });
    await visitor.press("Open");
    await visitor.press("Delete");
    await visitor.seesFile("net.prototxt");
    await visitor.goTo(ADDRESS);
    await visitor.seesFile("in_place_deconvolution.prototxt");
  });

  visit("a reload, an example and a link lose no work", async (visitor) => {
    const link = await visitor.link();
    await visitor.open({ "mine.prototxt": CLASSIFIER });
    await visitor.typeAtEnd("# mine");
    const mine = { "mine.prototxt": `${CLASSIFIER}# mine` };
    await visitor.reload();
    assert.deepEqual(await visitor.texts(), mine);
    for (const address of [link, `${ADDRESS}#threshold`]) {
      await visitor.page.goto("about:blank");
      await visitor.goTo(address);
      await visitor.typeAtEnd("# another");
      await visitor.reload();
      assert.match(Object.values(await visitor.texts()).join(), /# another$/);
    }
    await visitor.press("Open");
    await visitor.page.getByRole("button", { name: "mine.prototxt" }).click();
    await visitor.seesFile("mine.prototxt");
    assert.deepEqual(await visitor.texts(), mine);
  });

  visit("two tabs on one work each keep their own text", async (first) => {
    await first.open({ "net.prototxt": IN_PLACE });
    await first.reload();
    const second = new Visitor(await first.page.context().newPage(), first.test);
    await second.goTo(ADDRESS);
    await first.typeAtEnd("# first");
    await first.reload();
    await second.typeAtEnd("# second");
    await second.reload();
    await first.reload();
    assert.deepEqual(await first.texts(), { "net.prototxt": `${IN_PLACE}# first` });
    assert.deepEqual(await second.texts(), { "net.prototxt": `${IN_PLACE}# second` });
  });

  visit("a damaged link gets a message, and the text stays", async (visitor) => {
    const link = await visitor.link();
    const linkOf = (/** @type {unknown} */ work) =>
      `${ADDRESS}#net=${gzipSync(JSON.stringify(work)).toString("base64url")}`;
    const fileAt = (/** @type {string} */ path) => [{ path, content: "" }];
    await visitor.typeAtEnd("# mine");
    const damaged = [
      link.slice(0, -9),
      `${link}%`,
      linkOf(null),
      linkOf({ files: fileAt("../up"), settings: {} }),
      linkOf({ files: fileAt("a"), settings: { shapes: 1 } }),
    ];
    for (const address of damaged) {
      await visitor.goTo(address);
      await visitor.sees("#notice.error", "link is damaged");
      await visitor.page.click("#notice-close");
    }
    await visitor.reload();
    assert.deepEqual(Object.values(await visitor.texts()), [`${IN_PLACE}# mine`]);
  });

  visit(
    "a full store is told, and Back still leads to the text",
    async (visitor) => {
      await visitor.typeAtEnd("# mine");
      await visitor.sees("#keeping", "Not saved");
      await visitor.sees("#notice.error", "cannot keep your files");
      await visitor.page.getByRole("link", { name: "SSD threshold" }).click();
      await visitor.seesFile("ssd_high_threshold.prototxt");
      await visitor.page.goBack();
      await visitor.seesFile("in_place_deconvolution.prototxt");
      assert.deepEqual(Object.values(await visitor.texts()), [`${IN_PLACE}# mine`]);
    },
    {
      prelude: () => {
        IDBObjectStore.prototype.put = () => {
          throw new DOMException("The disk is full.", "QuotaExceededError");
        };
      },
    },
  );
});

/** Stands in for the worker where a request holds one of two words. The engine's own tests cause a real panic. */
function failOnRequest() {
  const post = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (/** @type {{ request: string }} */ message) {
    if (message.request.includes("PANIC"))
      this.dispatchEvent(new MessageEvent("message", { data: { crash: "caffelint has a bug" } }));
    else if (!message.request.includes("HANG")) post.call(this, message);
  };
}

describe("no false all-clear", () => {
  const onSoundModel = { address: `${ADDRESS}#classifier`, prelude: failOnRequest };

  visit(
    "a panic gets a message, the text is kept, and checking goes on",
    async (visitor) => {
      await visitor.typeAtEnd("# PANIC");
      assert.equal(await visitor.verdict(), "Not checked");
      await visitor.sees(".problem", "caffelint has a bug");
      assert.equal((await visitor.texts())["train_val.prototxt"], `${CLASSIFIER}# PANIC`);
      await visitor.page.locator(".cm-content").press("Backspace");
      assert.equal(await visitor.verdict(), "No findings");
    },
    onSoundModel,
  );

  visit(
    "a text that is still being checked has no verdict, and the check can be stopped",
    async (visitor) => {
      await visitor.typeAtEnd("# HAN");
      assert.equal(await visitor.verdict(), "No findings");
      await visitor.page.keyboard.type("G");
      assert.equal(await visitor.page.textContent("#verdict"), "Checking…");
      assert.equal(await visitor.page.locator("#finding-list .remark").count(), 0);
      await visitor.press("Stop");
      assert.equal(await visitor.verdict(), "Not checked");
      await visitor.page.keyboard.press("Backspace");
      assert.equal(await visitor.verdict(), "No findings");
    },
    onSoundModel,
  );

  visit("nor has an empty, foreign, binary or excluded file, or a bad setting", async (visitor) => {
    /** @type {Record<string, string | Buffer>[]} */
    const unchecked = [
      { "empty.prototxt": "" },
      { "notes.txt": "Dear diary" },
      { "lone.caffemodel": bytesOf("tests/stored/trained.caffemodel") },
      { "left-out.prototxt": IN_PLACE, "caffelint.toml": 'exclude = ["left-out.prototxt"]' },
      { "badly-set.prototxt": FIXED, "caffelint.toml": "no such = key" },
    ];
    for (const files of unchecked) {
      await visitor.goTo(`${ADDRESS}#new`);
      await visitor.open(files);
      assert.notEqual(await visitor.verdict(), "No findings", Object.keys(files).join());
    }
    await visitor.goTo(`${ADDRESS}#new`);
    await visitor.open({ "sound.prototxt": FIXED });
    await visitor.page.click("#memory-tab");
    await visitor.page.fill("#vram", "plenty");
    await visitor.page.keyboard.press("Enter");
    assert.equal(await visitor.verdict(), "Not checked");
    await visitor.sees(".problem", "plenty");
  });
});

describe("safety and small screens", () => {
  visit("names, file names and logs stay text", async (visitor) => {
    const { page } = visitor;
    const log = `${LOG}F0102 10:00:09.000000  100 net.cpp:1] Check failed: ${MARKUP}\n`;
    await visitor.open({ [`${MARKUP}.prototxt`]: IN_PLACE.replaceAll('"up1"', `"${MARKUP}"`), "run.log": log });
    await visitor.sees("#finding-list .message", MARKUP);
    await page.hover(".cm-lintRange-error");
    await visitor.sees(".cm-diagnostic", MARKUP);
    await visitor.sees("#picture", "<img");
    await visitor.press("Open");
    await visitor.sees("#saved-list", MARKUP);
    assert.equal(await page.locator('img[src="x"]').count(), 0);
    await page.keyboard.press("Escape");
    await visitor.press("run.log");
    await visitor.sees("#triage blockquote", MARKUP);
    assert.equal(await page.locator('img[src="x"]').count(), 0);
  });

  test("the policy forbids any request", async (context) => {
    const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
    context.after(() => server.close());
    await once(server, "listening");
    let connections = 0;
    server.on("connection", () => connections++);
    const page = await browser.newPage();
    context.after(() => page.close());
    await page.goto(ADDRESS);
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    const directive = await page.evaluate((address) => {
      fetch(address, { mode: "no-cors" }).catch(() => undefined);
      return new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        setTimeout(resolve, 5000, "none");
      });
    }, `http://127.0.0.1:${port}/`);
    assert.deepEqual([directive, connections], ["connect-src", 0]);
  });

  visit(
    "on a phone in the dark, each pane has the whole width and no more",
    async (visitor) => {
      const { page } = visitor;
      for (const pane of ["graph", "memory", "settings", "text"]) {
        await page.click(`#${pane}-tab`);
        assert.equal((await page.locator(`#${pane}`).boundingBox())?.width, 360);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
        assert.equal(await page.isVisible("#editor"), pane === "text");
      }
      const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.ok(Number(background.match(/\d+/)) < 64, background);
      await page.click(".fix");
      await visitor.sees("#verdict", "No findings");
    },
    { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
  );
});

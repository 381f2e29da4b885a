// The triage pane, which shows a log's diagnosis and its training curves.

import type { Advice, Engine, Failure, Triaged } from "../../engine/api";
import { button, byId, element, prose } from "../dom";
import { capitalised, reasonOf } from "../wording";
import { isPrototxt, mainFile, type Work } from "../work/work";
import { type Actions, findingRow } from "./finding-rows";

const TITLES = { healthy: "No failure found", failed: "The run failed", "cannot-tell": "Cannot tell" };
const FAULTS: Record<Failure["fault"], string> = {
  model: "The fault is in the model",
  data: "The fault is in the data",
  machine: "The fault is in the machine",
  build: "The fault is in the installation",
  unclear: "The fault is unclear",
};

export class Triage {
  private pane = byId("triage");
  private work: Work | null = null;

  constructor(
    private engine: Engine,
    private actions: Actions,
  ) {}

  markStale(): void {
    this.work = null;
    this.pane.ariaBusy = "true";
  }

  async show(work: Work): Promise<void> {
    this.work = work;
    const model = offerModels(work);
    // Ignore a batch size that the user is previewing, because the logged run used the batch size in the files.
    const settings = { ...work.settings, batchSize: undefined };
    const content = await this.engine.triage({ ...work, settings, log: work.active, model }).then(
      (triaged) => triaged && this.described(triaged, work.active, model),
      (error) => [element("p", { className: "problem" }, capitalised(reasonOf(error)))],
    );
    if (!content || work !== this.work) return;
    byId("triage-result").replaceChildren(...content);
    this.pane.ariaBusy = "false";
  }

  private described(triaged: Triaged, log: string, model: string | undefined): HTMLElement[] {
    const { outcome, failures, summary, remarks, curves } = triaged;
    const { actions } = this;
    // For a net that was read from the log, the offsets do not match the log's text, so go by line number.
    const inLog = (line: number): Actions => ({ ...actions, goTo: () => actions.goToLine(line) });
    const advice = ({ message, heading, steps, findings }: Advice, excerpt: HTMLElement | null) => {
      const items = steps.map((step) => element("li", {}, ...prose(step.text), " ", actions.controls.forStep(step, model)));
      const rows = findings.map((finding) => findingRow([finding], true, finding.path === log ? inLog(finding.line) : actions));
      return [
        element("p", {}, ...prose(message)),
        excerpt,
        items.length > 0 && element("h4", {}, heading),
        items.length > 0 && element("ol", {}, ...items),
        rows.length > 0 && element("ul", { className: "findings" }, ...rows),
      ];
    };
    const quoted = ([line, text]: Failure["excerpt"][number]) =>
      element("p", {}, button(`line ${line}`, "link", () => actions.goToLine(line)), " ", element("code", {}, text));
    const failure = (failure: Failure) =>
      element(
        "section",
        { className: "failure" },
        element("h3", {}, element("code", {}, failure.cause), element("span", { className: "muted" }, FAULTS[failure.fault])),
        ...advice(failure, element("blockquote", {}, ...failure.excerpt.map(quoted))),
      );
    return [
      element("h2", { className: outcome }, TITLES[outcome]),
      ...remarks.map((remark) => element("p", { className: "muted" }, capitalised(remark))),
      ...(outcome === "failed" ? failures.map(failure) : [element("section", {}, ...advice(summary, null))]),
      // Show the SVG as an image, so that it cannot run scripts.
      ...(curves ? [element("img", { alt: "Training curves", src: `data:image/svg+xml,${encodeURIComponent(curves)}` })] : []),
    ];
  }
}

/** Fills the menu of models, and returns the chosen path. The default is the page's main net. */
function offerModels({ files, active, settings: { triageModel } }: Work): string | undefined {
  const models = files.filter(({ path }) => path !== active && isPrototxt(path));
  const isChosen = triageModel === "" || models.some(({ path }) => path === triageModel);
  const chosen = isChosen ? triageModel : mainFile(models);
  byId("triage-model").replaceChildren(
    new Option("The net that the log prints", ""),
    ...models.map(({ path }) => new Option(path, path, false, path === chosen)),
  );
  byId("triage-model-field").hidden = models.length === 0;
  return chosen || undefined;
}

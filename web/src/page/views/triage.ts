// What a log shows, and its curves.

import type { Engine, Triaged } from "../../engine/api";
import { byId, element } from "../dom";
import { counted, reasonOf } from "../wording";
import { readable } from "../work/encoding";
import { contentOf, type Work } from "../work/work";

export class Triage {
  private pane = byId("triage");
  private model = byId<HTMLSelectElement>("triage-model");
  private work: Work | null = null;

  constructor(private engine: Engine) {
    this.model.onchange = () => void (this.work && this.show(this.work));
  }

  markStale(): void {
    this.work = null;
    this.pane.ariaBusy = "true";
  }

  async show(work: Work): Promise<void> {
    this.work = work;
    this.offerModels(work);
    const log = readable(contentOf(work, work.active)) ?? "";
    const content = await this.engine.triage({ ...work, log, model: this.model.value || undefined }).then(
      (triaged) => triaged && described(triaged),
      (error) => [element("p", { className: "problem" }, reasonOf(error))],
    );
    if (!content || work !== this.work) return;
    byId("triage-result").replaceChildren(...content);
    this.pane.ariaBusy = "false";
  }

  private offerModels({ files, active }: Work): void {
    const chosen = this.model.value;
    const paths = files.map((file) => file.path).filter((path) => path !== active && /\.(prototxt|pt)$/.test(path));
    this.model.replaceChildren(
      new Option("The one that the log prints", ""),
      ...paths.map((path) => new Option(path, path, false, path === chosen)),
    );
    byId("triage-model-field").hidden = paths.length === 0;
  }
}

function described({ causes, text, curves }: Triaged): HTMLElement[] {
  const title =
    causes.length > 0 ? `${counted(causes.length, "cause")}: ${causes.join(", ")}` : "No known failure in this log";
  const parts = [element("h2", {}, title), element("pre", {}, text)];
  // As an image, the drawing can run nothing.
  return curves
    ? [...parts, element("img", { alt: "Training curves", src: `data:image/svg+xml,${encodeURIComponent(curves)}` })]
    : parts;
}

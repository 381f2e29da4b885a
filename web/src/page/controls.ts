// Builds the links and buttons next to a piece of advice. Where the command line would name a flag, the web page links
// to the form field for the same setting.

import type { Remedy, Step } from "../engine/api";
import { button, byId, element } from "./dom";
import type { Panes } from "./views/panes";
import type { Session } from "./work/session";
import { isWeights } from "./work/work";

const link = (label: string, onClick: () => void) => button(label, "link", onClick);
const inSettingsFile = (key: string) => element("span", {}, "Set ", element("code", {}, key), " in a file named caffelint.toml.");
const onCommandLine = (command: string) => element("span", {}, "The command line can do this: ", element("code", {}, command));

export class Controls {
  constructor(
    private session: Session,
    private panes: Panes,
  ) {}

  showCard(): void {
    const isLog = this.panes.isLog;
    this.panes.choose(isLog ? "triage" : "memory");
    byId(isLog ? "triage-gpu" : "gpu").focus();
  }

  /** Opens the shapes field with a template such as `data=Nx3xHxW`, for the user to complete. */
  showShapes(wanted: string): void {
    this.panes.choose("settings");
    const field = byId<HTMLInputElement>("shapes");
    const given = this.session.work.settings.shapes ?? [];
    field.value = [...given, wanted].join(" ");
    field.focus();
    field.setSelectionRange(field.value.lastIndexOf("=") + 1, field.value.length);
  }

  forRemedy(remedy: Remedy | null): (Node | string)[] {
    switch (remedy?.kind) {
      case "give-shape":
        return [link(`Give the shape of ${remedy.blob}`, () => this.showShapes(`${remedy.blob}=${remedy.sizes}`))];
      case "name-card":
        return [link("Choose your card", () => this.showCard())];
      case "give-root":
        return [this.adding("Add the missing files…")];
      case "give-weights":
        return [this.weights(), " or ", link("say that training starts from scratch", () => this.session.set({ fromScratch: true }))];
      case "give-schema":
        return [this.adding("Add your Caffe's caffe.proto…")];
      case "name-engine":
        return [inSettingsFile("engine")];
      case "choose-state":
        return [inSettingsFile("phase, stage or level")];
      case "name-training-net":
        return [inSettingsFile("trained-by")];
      case "check-deploy-net":
        return [onCommandLine("caffelint make-deploy")];
      case "include-file":
        return [inSettingsFile("include")];
      case "drop-exclusion":
        return [inSettingsFile("exclude")];
      default:
        return [];
    }
  }

  /**
   * Returns the control for a triage step. `model` is the path of the net that the log is about, if the page has that
   * net.
   */
  forStep({ tool, target, command }: Step, model: string | undefined): Node | null {
    if (tool === null) return null;
    if (tool === "card") return link("Choose your card", () => this.showCard());
    if (tool === "make-deploy" || tool === "set-classes") return onCommandLine(command ?? "");
    if (model === undefined) return this.adding("Add the prototxt…");
    const open = () => this.session.change({ active: model });
    if (tool === "weights" && !this.hasWeights) return this.weights();
    if (tool === "target" && target !== null) {
      return link(`Check ${model} for ${target}`, () => {
        this.session.set({ targets: [target] });
        open();
      });
    }
    return link(tool === "export" ? `Open ${model} to export it` : `Open ${model}`, open);
  }

  private get hasWeights(): boolean {
    return this.session.work.files.some(({ path }) => isWeights(path));
  }

  private weights(): Node {
    return this.hasWeights ? link("Choose the weights", () => byId("weights").focus()) : this.adding("Add the weights…");
  }

  private adding(label: string): Node {
    return link(label, () => byId("files-input").click());
  }
}

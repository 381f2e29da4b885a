// Advice on what information to give caffelint. The standalone picture names flags, and the web page links to its
// controls.

import type { Finding } from "./data";
import { type Content, button, tag } from "./dom";

/** The controls of the page around the picture. */
export interface Controls {
  showCard(): void;
  /** Opens the shapes field with a template such as `data=Nx3xHxW`. */
  showShapes(wanted: string): void;
}

export class Remedies {
  constructor(private readonly controls: Controls | undefined) {}

  shapes(wanted: string[]): HTMLElement | null {
    const { controls } = this;
    if (wanted.length === 0) return null;
    const way = controls
      ? [" ", button({ class: "link" }, () => controls.showShapes(wanted.join(" ")), "Give the input's shape")]
      : [" Give them with", ...wanted.flatMap((shape) => [" ", tag("code", {}, `--shape ${shape}`)])];
    return tag("span", {}, "Sizes marked ? are unknown.", ...way);
  }

  card(): Content {
    const { controls } = this;
    return controls ? button({ class: "link" }, () => controls.showCard(), "Choose your card") : "Name your card with --gpu.";
  }

  help({ help, plainHelp }: Finding): string {
    return (this.controls && plainHelp) ?? help;
  }

  allFindings(): string {
    return this.controls ? "The list below the text has them all." : "`caffelint check --format concise` lists them all.";
  }
}

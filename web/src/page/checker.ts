// Lints the user's files after each change, and reports only the result for the latest change.

import { type Checked, type Engine, SettingError } from "../engine/index";
import { reasonOf } from "./wording";
import { readable } from "./work/encoding";
import { contentOf, mainFile, type Work } from "./work/work";

/** `flag` names the setting that made the check fail, if one did. */
export type Outcome = { work: Work; checked: Checked } | { work: Work; failure: string; flag?: string };

export class Checker {
  private latest: Work | null = null;
  /** The lint result for the current files and settings. Null while that check is running, or if it failed. */
  fresh: Checked | null = null;

  constructor(
    private engine: Engine,
    private onOutcome: (outcome: Outcome) => void,
  ) {}

  async check(work: Work): Promise<void> {
    this.latest = work;
    this.fresh = null;
    const outcome = await this.ask(work);
    if (work !== this.latest || !outcome) return;
    if ("checked" in outcome) this.fresh = outcome.checked;
    this.onOutcome(outcome);
  }

  /** Cancels the running check, for a user who does not want to wait. */
  stop(): void {
    const work = this.latest;
    this.latest = null;
    this.engine.stop();
    if (work) this.onOutcome({ work, failure: "You stopped the check. It starts again at your next change." });
  }

  private async ask(work: Work): Promise<Outcome | null> {
    const isBinary = readable(contentOf(work, work.active)) === null;
    const active = isBinary ? mainFile(work.files) : work.active;
    try {
      const checked = await this.engine.check({ ...work, active });
      return checked && { work, checked: active === work.active ? checked : { ...checked, shapes: [], layers: [] } };
    } catch (error) {
      return { work, failure: reasonOf(error), flag: error instanceof SettingError ? error.flag : undefined };
    }
  }
}

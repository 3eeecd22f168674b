// Turning events into marks. Events that would overlap share a mark, so a row has no more marks than fit in it.

/** @import { Change, Counts, Fault, Happening, Picture, Step, Tick } from "./types.d.ts" */
import { clock, counted, element } from "./dom.js";

/**
 * @typedef {object} Mark
 * @property {number} from
 * @property {number} [to] Nothing for a moment.
 * @property {number} [shownAt] When the event that it shows happened, if that is not its first.
 * @property {string} look Its CSS classes.
 * @property {string} summary
 * @property {() => [at: number, text: string][]} events
 * @property {(HTMLElement | string)[]} [content]
 * @property {Record<string, number>} [variables] For its style.
 */

/** The least distance between two marks, in pixels. */
const GAPS = { step: 8, census: 5, sign: 11, bar: 4 };

/**
 * What each happening is called. Of those that share a mark, the earliest here gives it its shape.
 * @type {Record<Happening, string>}
 */
export const HAPPENINGS = {
  refused: "refused",
  trouble: "trouble in the harness",
  exit: "subject ends",
  start: "subject starts",
  grow: "grow",
  shrink: "shrink or delete",
  write: "other write",
  read: "reads",
  loop: "loops",
};

/**
 * A row is split into lanes, so that a run of one kind of call hides no other kind.
 * @type {Partial<Record<Happening, "shrink" | "bar" | "refused">>}
 */
const LANES = { shrink: "shrink", read: "bar", loop: "bar", refused: "refused" };

/**
 * Runs of items that each begin less than `gap` after the first of their run.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} timeOf
 * @param {number} gap
 */
function gather(items, timeOf, gap) {
  /** @type {{ from: number, last: Item, items: Item[] }[]} */
  const runs = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && timeOf(item) - run.from < gap) {
      run.items.push(item);
      run.last = item;
    } else {
      runs.push({ from: timeOf(item), last: item, items: [item] });
    }
  }
  return runs;
}

/** @param {Counts} counts */
export function describeCounts(counts) {
  const parts = Object.entries(counts).map(([standing, count]) => `${count} ${standing.replace("-", " ")}`);
  return parts.join(", ") || "none";
}

/** Makes the marks of one picture at one scale. */
export class Marker {
  #picture;
  #pixel;

  /**
   * @param {Picture} picture
   * @param {number} pixel How many milliseconds a pixel stands for.
   */
  constructor(picture, pixel) {
    this.#picture = picture;
    this.#pixel = pixel;
  }

  /**
   * @param {Step | undefined} failed
   * @returns {Mark[]}
   */
  steps(failed) {
    const { steps, end } = this.#picture;
    return gather(steps, (step) => step.from, GAPS.step * this.#pixel).map(({ from, last, items }) => {
      const shown = items.find((step) => step === failed) ?? last;
      return {
        from,
        to: last.to ?? end,
        shownAt: shown.from,
        look: shown === failed ? "step blamed" : "step",
        summary: shown === failed ? `the step on line ${shown.line} failed` : counted(items.length, "step"),
        content: [element("span", { class: "caption" }, shown === failed && "✕ ", shown.text)],
        events: () => items.map((step) => [step.from, `line ${step.line}: ${step.text}`]),
      };
    });
  }

  /**
   * @param {Fault} fault
   * @returns {Mark[]}
   */
  fault({ line, text, from, struck, lifted }) {
    const { end } = this.#picture;
    /** @type {[number | null, string][]} */
    const history = [
      [from, `line ${line}: ${text}`],
      [struck, "it strikes for the first time"],
      [lifted, "it is lifted"],
    ];
    /** @type {Mark["events"]} */
    const events = () => history.flatMap(([at, what]) => (at !== null && at <= end ? [[at, what]] : []));
    const span = {
      from,
      to: Math.min(lifted ?? end, end),
      look: "fault",
      summary: struck === null ? "injected, and never struck" : "in force",
      content: [element("span", { class: "caption" }, text.replace(/^fault: /, ""))],
      events,
    };
    return struck === null
      ? [span]
      : [span, { from: struck, look: "tick strike", summary: "first strike", events }];
  }

  /**
   * @param {Change[]} changes
   * @returns {Mark[]}
   */
  census(changes) {
    const sum = (/** @type {Counts} */ counts) => Object.values(counts).reduce((a, b) => a + b, 0);
    const most = changes.reduce((most, [, , counts]) => Math.max(most, sum(counts)), 1);
    const runs = gather(changes, ([at]) => at, GAPS.census * this.#pixel);
    return runs.map(({ from, last: [shownAt, , counts], items }, position) => {
      const layers = Object.entries(counts).map(([standing, count]) => {
        const layer = element("span", { class: `layer is-${standing}` });
        layer.style.height = `${(100 * count) / most}%`;
        return layer;
      });
      return {
        from,
        to: runs[position + 1]?.from ?? this.#picture.end,
        shownAt,
        look: "census",
        summary: describeCounts(counts),
        content: [...layers, element("span", { class: "caption" }, describeCounts(counts))],
        events: () => items.map(([at, text]) => [at, this.#text(text)]),
      };
    });
  }

  /**
   * @param {Tick[]} ticks
   * @param {string} noun
   * @returns {Mark[]}
   */
  ticks(ticks, noun) {
    const byLane = Object.groupBy(ticks, ([, happening]) => LANES[happening] ?? "sign");
    const lanes = [byLane.sign, byLane.shrink, byLane.bar, byLane.refused].filter(
      (lane) => lane !== undefined,
    );
    const marks = lanes.flatMap((members, lane) => {
      const isBar = members === byLane.bar;
      const runs = gather(members, ([at]) => at, (isBar ? GAPS.bar : GAPS.sign) * this.#pixel);
      const most = runs.reduce((most, run) => Math.max(most, run.items.length), 1);
      return runs.map(({ from, items }) => {
        const shape = Object.keys(HAPPENINGS).find((name) =>
          items.some(([, happening]) => happening === name),
        );
        return {
          from,
          look: `${isBar ? "bar" : "tick"} ${shape}`,
          summary: counted(items.length, shape === "refused" ? `refused ${noun}` : noun),
          variables: { lane, lanes: lanes.length, share: items.length / most },
          /** @type {Mark["events"]} */
          events: () => items.map(([at, , text]) => [at, this.#text(text)]),
        };
      });
    });
    return marks.sort((a, b) => a.from - b.from);
  }

  /** @param {number} position */
  #text(position) {
    return this.#picture.texts[position] ?? "";
  }
}

/** @param {Mark} mark */
export function timeOfMark({ from, to }) {
  return to === undefined ? `at ${clock(from)}` : `${clock(from)} to ${clock(to)}`;
}

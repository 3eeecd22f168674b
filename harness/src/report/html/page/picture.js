// A trial as a picture of time, with a zoom and a panel that says what a mark is.

/** @import { Picture } from "./types.d.ts" */
/** @import { Mark } from "./marks.js" */
/** @import { Group } from "./rows.js" */
/** @import { Trial } from "./trials.js" */
import { clock, element } from "./dom.js";
import { describeMark, keyOf } from "./key.js";
import { Marker, timeOfMark } from "./marks.js";
import { Roving } from "./roving.js";
import { groupsOf } from "./rows.js";

const MOST_ZOOM = 64;
/** Pixels on either side of the time axis, so that a mark at an end is whole. */
const MARGIN = 10;
const PIXELS_PER_AXIS_LABEL = 90;

export class TimePicture {
  #picture;
  #trial;
  #zoom = 1;
  /** How many milliseconds a pixel stands for. */
  #pixel = 1;
  /** @type {Map<HTMLElement, { row: string, mark: Mark }>} */
  #marks = new Map();
  /** @type {Group[]} */
  #groups = [];
  /** @type {Mark | undefined} */
  #selected;
  /** What was in sight at the last drawing, in pixels. */
  #drawn = { left: 0, width: 0 };
  #canvas = element("div", { class: "canvas" });
  #viewport = element("div", { class: "viewport", tabindex: "-1" }, this.#canvas);
  #roving = new Roving(this.#canvas);
  #key = element("ul", { class: "key", "aria-label": "Key" });
  #inspector = element("div", { class: "inspector", role: "status" });
  #zoomLevel = element("output", { "aria-label": "Zoom" });

  /**
   * @param {Picture} picture
   * @param {Trial} trial
   */
  constructor(picture, trial) {
    this.#picture = picture;
    this.#trial = trial;
    const zoomButton = (
      /** @type {string} */ sign,
      /** @type {string} */ label,
      /** @type {number} */ by,
    ) => {
      const button = element(
        "button",
        { type: "button", "aria-label": label, title: `${label} (${sign})` },
        sign,
      );
      button.addEventListener("click", () => this.zoomBy(by));
      return button;
    };
    const zoom = [zoomButton("−", "Zoom out", 1 / 2), this.#zoomLevel, zoomButton("+", "Zoom in", 2)];
    this.root = element(
      "section",
      {},
      element("div", { class: "section-head" }, element("h3", {}, "What happened"), zoom),
      element("div", { class: "card picture" }, this.#viewport, this.#key, this.#inspector),
    );
    this.#inspector.append(
      element("p", { class: "note" }, "Click a mark, or reach it with Tab and the arrow keys."),
    );
    for (const type of ["focusin", "click"]) {
      this.#canvas.addEventListener(type, ({ target }) => {
        this.#select((target instanceof Element && target.closest("button")) || undefined);
      });
    }
    this.#viewport.addEventListener("scroll", () => {
      if (Math.abs(this.#viewport.scrollLeft - this.#drawn.left) > this.#drawn.width / 2) this.#draw();
    });
    new ResizeObserver(() => {
      const width = this.#viewport.clientWidth;
      // Drawing changes the height, which an observer must not do to what it observes.
      if (width > 0 && width !== this.#drawn.width) requestAnimationFrame(() => this.#layOut());
    }).observe(this.#viewport);
  }

  /** @param {number} factor */
  zoomBy(factor) {
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 1), MOST_ZOOM);
    this.#layOut();
  }

  /** Makes the marks for the present width and zoom, and scrolls to the selection, or else to the end. */
  #layOut() {
    const labels = Number.parseFloat(getComputedStyle(this.#canvas).getPropertyValue("--labels"));
    const track = Math.max(this.#viewport.clientWidth - labels, 4 * MARGIN);
    const { end, steps } = this.#picture;
    this.#pixel = Math.max(end, 1) / (track * this.#zoom - 2 * MARGIN);
    const failed = steps.findLast((step) => step.line === this.#trial.failed_at_line);
    const [groupsBefore, before] = [this.#groups, this.#selected];
    this.#groups = groupsOf(this.#picture, new Marker(this.#picture, this.#pixel), failed);
    const position = groupsBefore
      .flatMap(({ rows }) => rows)
      .findIndex((row) => before && row.marks.includes(before));
    const marks = this.#groups.flatMap(({ rows }) => rows)[position]?.marks;
    this.#selected = marks?.findLast((mark) => before && mark.from <= (before.shownAt ?? before.from));
    this.#canvas.style.width = `${labels + track * this.#zoom}px`;
    this.#viewport.scrollLeft = this.#x(this.#selected?.from ?? end) - track / 2;
    this.#zoomLevel.textContent = `${this.#zoom}×`;
    this.#draw();
  }

  #draw() {
    const hadFocus = this.#canvas.contains(document.activeElement);
    this.#drawn = { left: this.#viewport.scrollLeft, width: this.#viewport.clientWidth };
    this.#marks.clear();
    this.#canvas.replaceChildren(
      this.#axis(),
      ...this.#groups.map((group) => this.#group(group)),
      this.#ending(),
    );
    this.#key.replaceChildren(...keyOf(this.#canvas));
    const rows = [...this.#canvas.querySelectorAll(".track")].map((row) => [
      ...row.querySelectorAll("button"),
    ]);
    const selected = rows.flat().find((button) => this.#marks.get(button)?.mark === this.#selected);
    this.#roving.setRows(rows, selected ?? rows.flat().find((button) => button.matches(".blamed")));
    this.#select(selected);
    if (hadFocus) this.#roving.focus({ preventScroll: true });
  }

  /**
   * A zoomed row can have thousands of marks. This keeps those that are in or near sight,
   * and those that one key can reach: their neighbours, the selection's, and the row's ends.
   * @param {Mark[]} marks
   */
  #withinReach(marks) {
    const { left, width } = this.#drawn;
    const near = (/** @type {Mark | undefined} */ mark) =>
      !mark ||
      mark === this.#selected ||
      (this.#x(mark.to ?? mark.from) > left - width && this.#x(mark.from) < left + 2 * width);
    return marks.filter(
      (mark, position) => near(marks[position - 1]) || near(mark) || near(marks[position + 1]),
    );
  }

  /** @param {number} at */
  #x(at) {
    return MARGIN + at / this.#pixel;
  }

  /**
   * @template {HTMLElement} Placed
   * @param {Placed} placed
   * @param {number} from
   * @param {number} [to]
   */
  #place(placed, from, to) {
    placed.style.setProperty("--x", `${this.#x(from)}px`);
    if (to !== undefined) placed.style.width = `${(to - from) / this.#pixel}px`;
    return placed;
  }

  #axis() {
    const least = Math.max(PIXELS_PER_AXIS_LABEL * this.#pixel, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    // The last label must end before the line of the verdict.
    const last = Math.max(this.#picture.end - least / 2, 0);
    const labels = Array.from({ length: Math.floor(last / step) + 1 }, (_, count) =>
      this.#place(element("span", { class: "time" }, `${(count * step) / 1000} s`), count * step),
    );
    this.#canvas.style.setProperty("--rule", `${step / this.#pixel}px`);
    this.#canvas.style.setProperty("--origin", `${MARGIN}px`);
    const corner = element("div", { class: "label" }, element("span", { class: "note" }, "at the end"));
    return element("div", { class: "row axis", "aria-hidden": "true" }, corner, element("div", {}, labels));
  }

  #ending() {
    const { end, whole } = this.#picture;
    const { verdict, failed_at_line, unexpected_pass } = this.#trial;
    const passed = failed_at_line === undefined ? "✓ passed" : "✓ defect caught";
    const words = {
      pass: passed,
      error: "! error",
      fail: unexpected_pass ? "✕ passed unexpectedly" : "✕ failed",
      "known-failure": "≈ failed",
      unsupported: "",
    };
    const flag = `${whole ? words[verdict] : "the timeline is cut off"} at ${clock(end)}`;
    return this.#place(
      element("div", { class: `ending ${whole ? verdict : "unsupported"}` }, element("b", {}, flag)),
      end,
    );
  }

  /** @param {Group} group */
  #group({ title, note, rows, faults = [] }) {
    const { end } = this.#picture;
    const shades = () =>
      faults.map(({ from, lifted }) =>
        this.#place(element("span", { class: "shade" }), from, Math.min(lifted ?? end, end)),
      );
    const drawn = rows.map((row) => {
      const name = [title, row.title, row.title === "Fault" && row.note].filter(Boolean).join(", ");
      return element(
        "div",
        { class: "row", role: "group", "aria-label": name },
        element(
          "div",
          { class: "label", title: `${row.title}: ${row.note}` },
          element("span", {}, row.title),
          element("span", { class: "note" }, row.note),
        ),
        element(
          "div",
          { class: "track" },
          shades(),
          this.#withinReach(row.marks).map((mark) => this.#button(name, mark)),
        ),
      );
    });
    const heading = element(
      "h4",
      { class: "group-title" },
      title,
      note && element("span", { class: "note" }, note),
    );
    return element("div", { class: "group" }, heading, drawn);
  }

  /**
   * @param {string} row
   * @param {Mark} mark
   */
  #button(row, mark) {
    const title = `${mark.summary}, ${timeOfMark(mark)}`;
    const attributes = { type: "button", class: `mark ${mark.look}`, title, "aria-label": title };
    const button = this.#place(element("button", attributes, mark.content), mark.from, mark.to);
    for (const [name, value] of Object.entries(mark.variables ?? {})) {
      button.style.setProperty(`--${name}`, String(value));
    }
    this.#marks.set(button, { row, mark });
    return button;
  }

  /** @param {HTMLElement | undefined} button */
  #select(button) {
    const found = button && this.#marks.get(button);
    if (!found) return;
    this.#canvas.querySelector(".selected")?.classList.remove("selected");
    this.#selected = found.mark;
    button.classList.add("selected");
    this.#inspector.replaceChildren(...describeMark(found.row, found.mark));
  }
}

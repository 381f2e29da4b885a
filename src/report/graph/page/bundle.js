// Built from web/src/picture by web/build-picture.mjs. Do not edit.

// src/picture/dom.ts
function tag(name, attributes = {}, ...content) {
  const element2 = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element2.setAttribute(key, value);
  fill(element2, content);
  return element2;
}
function fill(element2, content) {
  element2.replaceChildren(...content.filter((child) => child !== null));
}
function button(attributes, onClick, ...content) {
  const element2 = tag("button", { type: "button", ...attributes }, ...content);
  element2.addEventListener("click", onClick);
  return element2;
}
var STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };
function oneTabStop(parent) {
  const buttons = [...parent.querySelectorAll("button")];
  const stopAt = (stop) => {
    for (const other of buttons) other.tabIndex = other === stop ? 0 : -1;
  };
  stopAt(buttons.find((candidate) => candidate.ariaPressed === "true") ?? buttons[0]);
  parent.addEventListener("focusin", (event) => stopAt(event.target));
  parent.addEventListener("keydown", (event) => {
    const step2 = STEPS[event.key];
    if (step2 === void 0 || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons[buttons.findIndex((candidate) => candidate === event.target) + step2]?.focus();
  });
  return parent;
}
function refill(element2, content) {
  const focused = [...element2.querySelectorAll("button")].findIndex((candidate) => candidate.matches(":focus"));
  fill(element2, content);
  element2.querySelectorAll("button")[focused]?.focus();
}

// src/picture/place.ts
var TABS = ["findings", "layer", "memory", "work", "legend"];
var START = {
  state: null,
  layer: null,
  tab: null,
  shading: null,
  view: null,
  isAllOpen: false,
  toggled: []
};
function isOpenIn(place, group2) {
  return place.isAllOpen !== place.toggled.includes(group2.key);
}
function toggling(place, groups) {
  const keys = new Set(place.toggled);
  for (const { key } of groups) if (!keys.delete(key)) keys.add(key);
  return [...keys];
}
function carriedOver(place, before, after) {
  const known2 = groupsIn(before);
  const keys = new Set(known2.map(({ key }) => key));
  const holders = new Map(known2.flatMap((group2) => group2.layers.map(({ id }) => [`${group2.kind}:${id}`, group2])));
  const changed = groupsIn(after).filter((group2) => {
    if (keys.has(group2.key)) return false;
    const earlier = group2.layers.flatMap(({ id }) => holders.get(`${group2.kind}:${id}`) ?? []);
    return earlier.length > 0 && earlier.some((one) => isOpenIn(place, one)) !== isOpenIn(place, group2);
  });
  return toggling(place, changed);
}
function groupsIn(group2) {
  return group2.children.flatMap((child) => child.kind === "box" ? [] : [child, ...groupsIn(child)]);
}

// src/picture/address.ts
var SETTLING_MS = 200;
function followAddress(onPlace) {
  let timer;
  const read = () => {
    window.clearTimeout(timer);
    onPlace(parse(location.hash));
  };
  window.addEventListener("popstate", read);
  read();
  return {
    push(from, to) {
      window.clearTimeout(timer);
      if (fragment(from) === fragment(to)) return;
      history.replaceState(null, "", fragment(from));
      history.pushState(null, "", fragment(to));
    },
    replace(place) {
      window.clearTimeout(timer);
      timer = window.setTimeout(() => history.replaceState(null, "", fragment(place)), SETTLING_MS);
    }
  };
}
function fragment({ state, layer, tab, shading, view, isAllOpen, toggled }) {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries({ state, layer, tab, shading })) {
    if (value !== null) fields.set(name, value);
  }
  if (view) fields.set("view", [view.x.toFixed(1), view.y.toFixed(1), view.zoom.toPrecision(6)].map(Number).join("_"));
  if (isAllOpen) fields.set("open", "all");
  for (const key of toggled) fields.append("toggled", key);
  return `#${fields}`;
}
function parse(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const [x = NaN, y = NaN, zoom = NaN] = fields.get("view")?.split("_").map(Number) ?? [];
  const shading = fields.get("shading");
  return {
    state: fields.get("state"),
    layer: fields.get("layer"),
    tab: TABS.find((tab) => tab === fields.get("tab")) ?? null,
    shading: shading === "memory" || shading === "work" ? shading : null,
    view: Number.isFinite(x + y + zoom) && zoom > 0 ? { x, y, zoom } : null,
    isAllOpen: fields.get("open") === "all",
    toggled: fields.getAll("toggled")
  };
}

// src/picture/net/parts.ts
function group(kind, children, title2) {
  const layers = children.flatMap((child) => child.layers);
  const made = { kind, key: `${kind}:${layers[0]?.id}`, title: title2, layers, parent: null, isSide: false, children };
  for (const child of children) child.parent = made;
  return made;
}
function isHeavy({ family }) {
  return family === "convolution" || family === "dense" || family === "pooling";
}
function boxesOf(part) {
  return part.kind === "box" ? [part] : part.children.flatMap(boxesOf);
}
function lineage(part) {
  return part.parent ? [part, ...lineage(part.parent)] : [part];
}
function outputShape(part) {
  const last = part.kind === "box" ? part : boxesOf(part).at(-1);
  return last?.layers.at(-1)?.tops[0]?.shape ?? "";
}
function sides(part) {
  const shape = outputShape(part);
  const sizes = shape.split("×").slice(2).map(Number);
  return shape === "?" || sizes.some(Number.isNaN) ? null : sizes;
}
function runs(items, startsRun) {
  const all = [];
  for (const item of items) {
    const run = all.at(-1);
    const previous = run?.at(-1);
    if (run && previous && !startsRun(item, previous)) run.push(item);
    else all.push([item]);
  }
  return all;
}

// src/picture/net/blocks.ts
var MOST_BOXES = 160;
var MOST_JOINS = 4;
var MOST_SIZES = 2;
var SHORTEST_NAME = 2;
function withBlocks(boxes) {
  const parts = [];
  for (let end = boxes.length; end > 0; ) {
    const members = blockEndingAt(boxes, end - 1);
    parts.push(...members ? [block(members)] : boxes.slice(end - 1, end));
    end -= members?.length ?? 1;
  }
  return parts.reverse();
}
function block(members) {
  return group("block", members, sharedName(members) ?? members.at(-1)?.title ?? "");
}
function blockEndingAt(boxes, end) {
  const last = boxes[end];
  const isActivation = last?.head.family === "activation" && last.feeders[0]?.index === end - 1;
  const join = isActivation ? last.feeders[0] : last;
  if (!join || !isJoin(join)) return null;
  const start = firstAfterFork(boxes, join);
  if (start === null) return null;
  const members = boxes.slice(start, end + 1);
  const sizes = new Set(members.map(sides).flatMap((size) => size?.some((side) => side > 1) ? [size.join()] : []));
  const isBlock = members.length > 1 && sizes.size <= MOST_SIZES && members.filter(isJoin).length <= MOST_JOINS;
  return isBlock ? members : null;
}
function isJoin(box) {
  return box.feeders.length > 1 && box.head.family !== "loss" && box.head.family !== "detection";
}
function firstAfterFork(boxes, join) {
  const paths = new Set(join.feeders);
  let start = join.index;
  for (const box of boxes.slice(Math.max(0, join.index - MOST_BOXES), join.index).reverse()) {
    if (paths.size === 1) return start;
    if (!paths.delete(box)) continue;
    if (box.feeders.length === 0) return null;
    for (const feeder of box.feeders) paths.add(feeder);
    start = box.index;
  }
  return null;
}
function sharedName(members) {
  const [first = [], ...others] = members.map(({ title: title2 }) => title2.split(/(?=[/_.-])/));
  const differing = first.findIndex((word, at) => others.some((words) => words[at] !== word));
  const name = (differing < 0 ? first : first.slice(0, differing)).join("");
  return name.length >= SHORTEST_NAME && /\d/.test(name) ? name : null;
}

// src/picture/net/boxes.ts
var MOST_IN_A_BOX = 6;
var LONGEST_DATA_LINE = 8;
function intoBoxes(source) {
  const layers = [];
  const boxes = [];
  const countsByName = /* @__PURE__ */ new Map();
  const feeding = /* @__PURE__ */ new Set();
  function openBox(head, id) {
    const box = {
      kind: "box",
      key: `box:${id}`,
      title: head.name || "(no name)",
      layers: [],
      parent: null,
      isSide: false,
      index: boxes.length,
      head,
      feeders: [],
      farInputs: []
    };
    const inputs = head.bottoms.flatMap(({ name, writer }) => {
      const from = layers[writer ?? -1]?.box;
      return from ? [{ name, from }] : [];
    });
    const isFar = (from) => from.head.bottoms.length === 0 && feeding.has(from) && box.index - from.index > LONGEST_DATA_LINE;
    const hasNear = inputs.some(({ from }) => !isFar(from));
    box.farInputs = inputs.filter(({ from }) => hasNear && isFar(from)).map(({ name }) => name);
    box.feeders = [...new Set(inputs.map(({ from }) => from))].filter((from) => !hasNear || !isFar(from));
    for (const feeder of box.feeders) feeding.add(feeder);
    boxes.push(box);
    return box;
  }
  function boxToJoin(layer) {
    const writer = layers[layer.bottoms[0]?.writer ?? -1];
    if (!layer.isInPlace || isHeavy(layer) || writer?.tops.length !== 1 || feeding.has(writer.box)) return null;
    return writer.box.layers.length < MOST_IN_A_BOX ? writer.box : null;
  }
  for (const layer of source) {
    const number = (countsByName.get(layer.name) ?? 0) + 1;
    countsByName.set(layer.name, number);
    const id = number === 1 ? layer.name : `${layer.name} (${number})`;
    const box = boxToJoin(layer) ?? openBox(layer, id);
    const linked = { ...layer, id, findings: [], box, readers: layer.tops.map(() => []) };
    for (const { writer, slot } of layer.bottoms) layers[writer ?? -1]?.readers[slot ?? -1]?.push(linked);
    box.layers.push(linked);
    layers.push(linked);
  }
  return { layers, boxes };
}

// src/picture/net/trunk.ts
var ENDINGS = ["loss", "detection"];
var MOST_HEAVY_IN_A_HEAD = 2;
function markSides(parts) {
  const path = deepestPath(parts);
  const trunk = new Set(withoutLastHead(path).map(({ part }) => part));
  const last = path.at(-1)?.part;
  const end = last?.kind === "box" && ENDINGS.includes(last.head.family) ? last : void 0;
  for (const part of parts) part.isSide = !trunk.has(part) && part !== end;
  return end;
}
function deepestPath(parts) {
  const stepOf = /* @__PURE__ */ new Map();
  const deeper = (best, step2) => step2 && step2.depth > (best?.depth ?? 0) ? step2 : best;
  let deepest;
  parts.forEach((part, position) => {
    const boxes = boxesOf(part);
    const feeders = boxes.flatMap((box) => box.feeders).map((feeder) => stepOf.get(feeder));
    const previous = feeders.reduce(deeper, void 0);
    const heavyBoxes = boxes.filter((box) => isHeavy(box.head)).length;
    const depth = (previous?.depth ?? 0) + heavyBoxes + 1 / (parts.length + 1);
    const step2 = { part, position, heavyBoxes, depth, previous };
    for (const box of boxes) stepOf.set(box, step2);
    deepest = deeper(deepest, step2);
  });
  const path = [];
  for (let step2 = deepest; step2; step2 = step2.previous) path.push(step2);
  return path.reverse();
}
function withoutLastHead(path) {
  let heavyBoxes = 0;
  for (const [at, step2] of [...path.entries()].reverse()) {
    heavyBoxes += step2.heavyBoxes;
    if (heavyBoxes > MOST_HEAVY_IN_A_HEAD) break;
    const followsOtherHeads = step2.previous && step2.position - step2.previous.position > 1;
    if (heavyBoxes > 0 && followsOtherHeads) return path.slice(0, at);
  }
  return path;
}

// src/picture/net/stages.ts
var RESIZING = 1.4;
var SMALLEST_GROUP = 3;
function withStages(parts) {
  const end = markSides(parts);
  const firstConvolution = parts.find((part) => !part.isSide && part.layers[0]?.family === "convolution");
  const standsAlone = (part) => part.kind === "box" && (part.head.bottoms.length === 0 || part === firstConvolution || part === end);
  const startsStage = (part, previous) => standsAlone(part) || standsAlone(previous) || part.isSide !== previous.isSide || !part.isSide && resizes(part, previous);
  return runs(parts, startsStage).flatMap((run) => {
    const isSide = run.some((part) => part.isSide);
    const size = isSide ? run.flatMap(boxesOf).length : run.flatMap((part) => part.layers).length;
    if (run.length === 1 || size < SMALLEST_GROUP) return run;
    const stage = group("stage", isSide ? withHeads(run) : run, `${run[0]?.title} … ${run.at(-1)?.title}`);
    stage.isSide = isSide;
    for (const child of stage.children) child.isSide = false;
    return [stage];
  });
}
function resizes(part, previous) {
  const [now, before] = [sides(part), sides(previous)];
  if (!now || !before) return part.layers.some((layer) => layer.isStrided);
  const [side = 1, sideBefore = 1] = [now.at(-1), before.at(-1)];
  return now.length !== before.length || Math.max(side / sideBefore, sideBefore / side) > RESIZING;
}
function withHeads(run) {
  const members = new Set(run.flatMap(boxesOf));
  const roots = /* @__PURE__ */ new Map();
  for (const box of members) {
    const own = new Set(box.feeders.map((feeder) => members.has(feeder) ? roots.get(feeder) : feeder));
    roots.set(box, own.size === 1 ? [...own][0] : void 0);
  }
  const heads = runs(run, (part, previous) => !roots.get(part) || roots.get(part) !== roots.get(previous));
  if (heads.length === 1) return run;
  return heads.flatMap((head) => head.length < SMALLEST_GROUP ? head : [block(head.flatMap(boxesOf))]);
}

// src/picture/net/net.ts
var MOST_UNFOLDED = 20;
function netOf(model, state) {
  const { layers, boxes } = intoBoxes(state.layers);
  const index = model.states.indexOf(state);
  for (const finding of model.findings) layers[finding.layers[index] ?? -1]?.findings.push(finding);
  const isSmall = boxes.length <= MOST_UNFOLDED;
  if (isSmall) markSides(boxes);
  return { state, layers, boxes, root: group("net", isSmall ? boxes : withStages(withBlocks(boxes)), "") };
}
function faultsOf(part) {
  const all = part.layers.flatMap((layer) => layer.findings.map((finding) => ({ layer, finding })));
  return ["error", "warning"].flatMap((severity) => all.filter(({ finding }) => finding.severity === severity));
}

// src/picture/canvas/gestures.ts
var SHORTEST_DRAG = 4;
var PIXELS_PER_LINE = 32;
var WHEEL_PIXELS_TO_DOUBLE = 300;
function followGestures(element2, gestures) {
  const pointers = /* @__PURE__ */ new Map();
  const distance = (first, second) => Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  element2.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pointers.set(event.pointerId, event);
  });
  for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
    element2.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  element2.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || !element2.hasPointerCapture(event.pointerId) && distance(last, event) < SHORTEST_DRAG) return;
    element2.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (!other) gestures.pan(last.clientX - event.clientX, last.clientY - event.clientY);
    else if (distance(last, other) > 0) {
      gestures.zoom(distance(event, other) / distance(last, other), other.clientX, other.clientY);
    }
  });
  element2.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
      const [right, down] = [event.deltaX * unit, event.deltaY * unit];
      if (event.ctrlKey || event.metaKey) gestures.zoom(2 ** (-down / WHEEL_PIXELS_TO_DOUBLE), event.clientX, event.clientY);
      else if (event.shiftKey) gestures.pan(right + down, 0);
      else gestures.pan(right, down);
    },
    { passive: false }
  );
}

// src/picture/wording.ts
var GROUPED = new Intl.NumberFormat("en-US");
var SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
var NO_BREAK_SPACE = " ";
var MEBIBYTE = 2 ** 20;
function grouped(number) {
  return GROUPED.format(number);
}
function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;
}
function bytes(count) {
  const mebibytes = count / MEBIBYTE;
  if (count < 1024) return `${count} B`;
  if (mebibytes < 1) return `${(count / 1024).toFixed(1)} KiB`;
  if (mebibytes < 100) return `${mebibytes.toFixed(1)} MiB`;
  if (mebibytes < 2048) return `${grouped(Math.round(mebibytes))} MiB`;
  return `${(mebibytes / 1024).toFixed(2)} GiB`;
}
function abbreviated(number) {
  const units = ["", " k", " M", " G", " T"];
  const thousands = Math.min(Math.floor(Math.log10(Math.max(number, 1)) / 3), units.length - 1);
  return SHORT.format(number / 1e3 ** thousands) + units[thousands];
}
function percent(share) {
  return share > 0 && share < 5e-3 ? "<1%" : `${Math.round(share * 100)}%`;
}
function memorySentence(memory) {
  const activity = memory.mode === "train" ? "Training" : "Inference";
  const batch = memory.batchSize === null ? "" : ` at batch size ${memory.batchSize}`;
  const need = `${memory.isLowerBound ? "at least" : "about"} ${bytes(memory.bytes).replace(" ", NO_BREAK_SPACE)}`;
  return `${activity}${batch} needs ${need} (${memory.isCardAssumed ? "assumed: " : ""}${memory.card}).`;
}

// src/picture/measures.ts
function amountOf(measure, layers) {
  const amount = { value: 0, isWhole: true };
  for (const layer of layers) {
    amount.value += measure === "memory" ? layer.bufferBytes + layer.cudnnBytes : layer.multiplyAdds ?? 0;
    amount.isWhole &&= measure === "memory" ? layer.isMemoryWhole : layer.multiplyAdds !== null;
  }
  return amount;
}
function amountText(measure, { value, isWhole }) {
  if (!isWhole && value === 0) return "unknown";
  return (isWhole ? "" : "≥ ") + (measure === "memory" ? bytes(value) : abbreviated(value));
}

// src/picture/canvas/faces.ts
var BOX_WIDTH = 236;
var GROUP_WIDTH = 300;
var LINE_HEIGHT = 16;
var PADDING = 6;
var MOST_FAULT_LINES = 3;
var SIGNS = { error: "✖", warning: "▲", note: "●" };
function sizeOf(part) {
  const faultLines2 = Math.min(faultsOf(part).length, MOST_FAULT_LINES);
  const lines = part.kind === "box" ? 3 + Number(part.layers.length > 1) + Number(part.farInputs.length > 0) : 2;
  return {
    width: part.kind === "box" ? BOX_WIDTH : GROUP_WIDTH,
    height: (lines + faultLines2) * LINE_HEIGHT + 2 * PADDING
  };
}
function face(part, shading, leading) {
  const amount = shading && tag("b", { class: "amount" }, amountText(shading, amountOf(shading, part.layers)));
  const lines = part.kind === "box" ? boxLines(part, amount, leading) : groupLines(part, amount);
  return [...lines, ...faultLines(part, leading)];
}
function header(group2) {
  return tag("div", { class: "header", title: "Fold" }, title(group2), tag("span", { class: "quiet" }, contents(group2)), sign("−"));
}
function contents(group2) {
  const blocks = group2.children.filter((child) => child.kind === "block").length;
  return (blocks > 1 ? `${blocks} blocks, ` : "") + counted(group2.layers.length, "layer");
}
function boxLines(box, amount, leading) {
  const inPlace = box.layers.slice(1).flatMap((layer) => [" ", leading(tag("span", { class: "in-place", title: layer.name }, `+ ${layer.type}`), layer)]);
  const tops = box.layers.at(-1)?.tops ?? [];
  const more = tops.length > 1 ? `and ${tops.slice(1).map(({ name }) => name).join(", ")}` : "";
  return [
    line(title(box), amount),
    line(tag("span", { title: box.head.caption }, box.head.caption)),
    inPlace.length > 0 ? line(tag("span", {}, ...inPlace)) : null,
    box.farInputs.length > 0 ? line(tag("span", { class: "quiet" }, `← ${box.farInputs.join(", ")}`)) : null,
    line(tag("span", { class: "shape" }, outputShape(box)), tag("span", { class: "quiet" }, more))
  ];
}
function groupLines(group2, amount) {
  const shape = group2.isSide || group2.parent?.isSide ? "" : outputShape(group2);
  return [
    line(title(group2), amount, sign("+")),
    line(tag("span", { class: "shape" }, shape), tag("span", { class: "quiet" }, contents(group2)))
  ];
}
function faultLines(part, leading) {
  const faults = faultsOf(part);
  const text = ({ layer, finding }, at) => {
    if (at === MOST_FAULT_LINES - 1 && faults.length > MOST_FAULT_LINES) return `and ${faults.length - at} more`;
    return part.kind === "box" && layer === part.layers[0] ? finding.rule : `${layer.name}: ${finding.rule}`;
  };
  return faults.slice(0, MOST_FAULT_LINES).map((fault, at) => {
    const { severity, message } = fault.finding;
    const label = tag("span", { class: `fault ${severity}`, title: message }, `${SIGNS[severity]} ${text(fault, at)}`);
    return line(leading(label, fault.layer));
  });
}
var line = (...content) => tag("div", { class: "line" }, ...content);
var title = (part) => tag("b", { class: "title", title: part.title }, part.title);
var sign = (text) => tag("span", { class: "sign", "aria-hidden": "true" }, text);

// src/picture/canvas/wires.ts
var SVG = "http://www.w3.org/2000/svg";
var ARROW_LENGTH = 6;
var ARROW_WIDTH = 8;
function drawWires(wires) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("aria-hidden", "true");
  const outlines = { lines: wires.map(curve), arrows: wires.filter((wire) => wire.hasArrow).map(arrow) };
  for (const [name, outline] of Object.entries(outlines)) {
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("class", name);
    path.setAttribute("d", outline.join(""));
    drawing.append(path);
  }
  return drawing;
}
function curve({ startX, startY, turnY, endX, endY, hasArrow }) {
  const end = hasArrow ? endY - ARROW_LENGTH : endY;
  const middle2 = (turnY + end) / 2;
  return `M${startX} ${startY}V${turnY}C${startX} ${middle2} ${endX} ${middle2} ${endX} ${end}`;
}
function arrow({ endX, endY }) {
  return `M${endX} ${endY}l${-ARROW_WIDTH / 2} ${-ARROW_LENGTH}h${ARROW_WIDTH}z`;
}

// src/picture/canvas/scene.ts
var MOST_PINS = 200;
function drawScene(layout, shading) {
  const targets = /* @__PURE__ */ new Map();
  const elementOf = /* @__PURE__ */ new Map();
  const leading = (element2, target) => {
    targets.set(element2, target);
    return element2;
  };
  const closed = layout.placed.filter((placed) => !placed.isOpen);
  const amount = ({ part }) => shading ? amountOf(shading, part.layers).value : 0;
  const largest = closed.reduce((most, placed) => Math.max(most, amount(placed)), 1);
  const frames = layout.placed.flatMap((placed) => {
    const { part } = placed;
    if (!placed.isOpen || part.kind === "box") return [];
    return [positioned(tag("div", { class: "frame" }, leading(header(part), part)), placed)];
  });
  const boxes = closed.map((placed, at) => {
    const { part } = placed;
    const kind = part.kind === "box" ? `box ${part.head.family}` : "folded";
    const element2 = tag("div", { id: `part-${at}`, class: kind, role: "treeitem" });
    fill(element2, face(part, shading, leading));
    if (part.kind !== "box") element2.ariaExpanded = "false";
    if (shading) element2.style.setProperty("--share", String(amount(placed) / largest));
    const [worst] = faultsOf(part);
    if (worst) element2.classList.add(`has-${worst.finding.severity}`);
    elementOf.set(part, element2);
    return positioned(leading(element2, part), placed);
  });
  const faulty = closed.flatMap((placed) => faultsOf(placed.part).slice(0, 1).map((fault) => ({ placed, ...fault })));
  faulty.sort((first, second) => first.finding.severity.localeCompare(second.finding.severity));
  const pins = faulty.slice(0, MOST_PINS).map(({ placed, layer, finding }) => {
    const element2 = tag("div", { class: `pin ${finding.severity}` }, `${SIGNS[finding.severity]} ${layer.name}`);
    return { element: leading(element2, layer), placed };
  });
  return { elements: [...frames, drawWires(layout.wires), ...boxes], elementOf, targets, pins: pins.reverse() };
}
function positioned(element2, { left, top, width, height }) {
  Object.assign(element2.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  return element2;
}

// src/picture/canvas/steps.ts
var middle = (placed) => placed.left + placed.width / 2;
function step(key, from, all) {
  if (key === "End") return all.at(-1);
  if (key === "Home") return all[0];
  if (!from) return void 0;
  const sign2 = key === "ArrowDown" || key === "ArrowRight" ? 1 : -1;
  const sideways = (other) => middle(other) - middle(from);
  const gap = (other) => sign2 > 0 ? other.top - from.top - from.height : from.top - other.top - other.height;
  if (key === "ArrowDown" || key === "ArrowUp") {
    return least(
      all.filter((other) => gap(other) >= 0),
      (other) => gap(other) + Math.abs(sideways(other))
    );
  }
  const isLevel = (other) => other.top < from.top + from.height && from.top < other.top + other.height;
  const beside = all.filter((other) => isLevel(other) && sign2 * sideways(other) > 0);
  return least(beside, (other) => Math.abs(sideways(other))) ?? all[all.indexOf(from) + sign2];
}
function least(items, cost) {
  return items.reduce((best, item) => best && cost(best) <= cost(item) ? best : item, void 0);
}

// src/picture/canvas/views.ts
var READABLE_ZOOM = 0.7;
var SMALLEST_ZOOM = 5e-3;
var LARGEST_ZOOM = 3;
var MARGIN = 22;
function fitting(bounds, screen) {
  const zoom = within(Math.min(screen.width / bounds.width, screen.height / bounds.height), SMALLEST_ZOOM, 1);
  return { x: bounds.left + bounds.width / 2, y: bounds.top, zoom };
}
function opening(bounds, first, screen) {
  const whole = fitting(bounds, screen);
  if (whole.zoom >= READABLE_ZOOM || !first) return whole;
  const x = bounds.width <= screen.width ? whole.x : first.left + first.width / 2;
  return { x, y: first.top - MARGIN, zoom: 1 };
}
function showing(view, target, screen) {
  const isReadable = view.zoom >= READABLE_ZOOM;
  const zoom = isReadable ? view.zoom : 1;
  const [width, height] = [screen.width / zoom, screen.height / zoom];
  const middle2 = target.left + target.width / 2;
  const keepsX = isReadable && Math.abs(middle2 - view.x) + target.width / 2 <= width / 2;
  const keepsY = isReadable && target.top >= view.y && target.top + target.height <= view.y + height;
  return {
    x: keepsX ? view.x : middle2,
    y: keepsY ? view.y : Math.max(0, target.top - Math.max(0, height - target.height) / 2),
    zoom
  };
}
function across(view, frame, screen) {
  const middle2 = frame.left + frame.width / 2;
  const isAcross = Math.abs(middle2 - view.x) + frame.width / 2 <= screen.width / view.zoom / 2;
  const zoom = isAcross ? view.zoom : Math.min(view.zoom, Math.max(READABLE_ZOOM, screen.width / (frame.width + MARGIN)));
  const x = isAcross ? view.x : Math.min(middle2, frame.left - MARGIN / 2 + screen.width / zoom / 2);
  const lowest = screen.height - Math.min(screen.height / 2, (frame.height + MARGIN) * zoom);
  return { x, y: frame.top - Math.min(lowest, (frame.top - view.y) * view.zoom) / zoom, zoom };
}
function panned(view, right, down) {
  return { ...view, x: view.x + right / view.zoom, y: view.y + down / view.zoom };
}
function zoomed(view, factor, right, down) {
  const zoom = within(view.zoom * factor, SMALLEST_ZOOM, LARGEST_ZOOM);
  return panned({ ...panned(view, right, down), zoom }, -right, -down);
}
function confined(view, bounds, screen) {
  const half = screen.height / 2 / view.zoom;
  return {
    x: within(view.x, bounds.left, bounds.left + bounds.width),
    y: within(view.y, -half, Math.max(0, bounds.height - half)),
    zoom: view.zoom
  };
}
function within(value, least2, most) {
  return Math.max(least2, Math.min(most, value));
}

// src/picture/canvas/canvas.ts
var ZOOM_STEP = 1.25;
var MOVING_KEYS = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End"];
var NOTHING = { placed: [], wires: [], bounds: { left: 0, top: 0, width: 1, height: 1 } };
var Canvas = class {
  constructor(actions) {
    this.actions = actions;
    followGestures(this.element, {
      pan: (right, down) => this.move(panned(this.view, right, down)),
      zoom: (factor, x, y) => {
        const { left, top, width } = this.element.getBoundingClientRect();
        this.move(zoomed(this.view, factor, x - left - width / 2, y - top));
      }
    });
    this.element.addEventListener("click", (event) => {
      const [target] = event.composedPath().flatMap((element2) => this.scene.targets.get(element2) ?? []);
      if (target && event.detail < 2) this.activate(target);
    });
    this.element.addEventListener("keydown", (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
    this.element.addEventListener("keyup", (event) => {
      if (event.key === "Tab" && !this.underCursor()) this.putCursor(this.firstInSight()?.part.layers[0]?.id);
    });
    for (const type of ["keydown", "keyup", "pointerdown"]) {
      this.element.addEventListener(type, () => this.element.classList.toggle("keyed", type !== "pointerdown"));
    }
    new ResizeObserver(() => {
      this.measure();
      actions.resize();
    }).observe(this.element);
  }
  actions;
  world = tag("div", { class: "world" });
  pins = tag("div", { class: "pins", "aria-hidden": "true" });
  element = tag("div", { class: "canvas", tabindex: "0", role: "tree", "aria-label": "The net" }, this.world, this.pins);
  /** The current pan and zoom. */
  view = { x: 0, y: 0, zoom: 1 };
  layout = NOTHING;
  scene = drawScene(NOTHING, null);
  screen = { width: 0, height: 0 };
  /** The id of a layer in the box or group that the cursor is on. */
  cursor;
  get isVisible() {
    return this.screen.height > 0;
  }
  measure() {
    this.screen = { width: this.element.clientWidth, height: this.element.clientHeight };
  }
  draw(layout, shading) {
    this.layout = layout;
    this.scene = drawScene(layout, shading);
    this.world.classList.toggle("shaded", shading !== null);
    this.world.replaceChildren(...this.scene.elements);
    this.pins.replaceChildren(...this.scene.pins.map(({ element: element2 }) => element2));
    this.putCursor(this.cursor);
  }
  /** Pans and zooms to `view`. Null selects the initial view. */
  look(view) {
    const { bounds } = this.layout;
    this.view = view ? confined(view, bounds, this.screen) : opening(bounds, this.closed()[0], this.screen);
    const { x, y, zoom } = this.view;
    const [left, top] = [Math.round(this.screen.width / 2 - x * zoom), Math.round(-y * zoom)];
    this.world.style.transform = `translate(${left}px, ${top}px) scale(${zoom})`;
    this.pins.hidden = zoom >= READABLE_ZOOM;
    for (const { element: element2, placed } of this.scene.pins) {
      const [right, middle2] = [placed.left + placed.width, placed.top + placed.height / 2];
      element2.style.left = `min(${left + right * zoom}px, 100% - 6em)`;
      element2.style.top = `${top + middle2 * zoom}px`;
    }
  }
  mark(selected) {
    for (const element2 of this.world.querySelectorAll("[aria-selected]")) element2.removeAttribute("aria-selected");
    if (!selected) return;
    const holder = lineage(selected.box).map((part) => this.scene.elementOf.get(part)).find(Boolean);
    if (holder) holder.ariaSelected = "true";
    for (const element2 of holder?.querySelectorAll(".in-place") ?? []) {
      if (this.scene.targets.get(element2) === selected) element2.ariaSelected = "true";
    }
  }
  putCursor(id) {
    this.cursor = id;
    this.world.querySelector(".cursor")?.classList.remove("cursor");
    const part = this.underCursor()?.part;
    const element2 = part && this.scene.elementOf.get(part);
    element2?.classList.add("cursor");
    this.element.setAttribute("aria-activedescendant", element2?.id ?? "");
  }
  placeOf(key) {
    return this.layout.placed.find(({ part }) => part.key === key);
  }
  /** Returns the part that the user is looking at, which should stay in the same place when the layout changes. */
  anchor(selected) {
    const { x, y, zoom } = this.view;
    const height = this.screen.height / zoom;
    const chosen = selected && this.placeOf(selected.box.key);
    if (chosen && chosen.top > y && chosen.top < y + height) return chosen;
    return least(this.closed(), ({ left, top, width }) => Math.hypot(left + width / 2 - x, top - y - height / 2));
  }
  viewOfAll() {
    return fitting(this.layout.bounds, this.screen);
  }
  viewShowing(target) {
    return showing(this.view, target, this.screen);
  }
  viewAcross(frame) {
    return across(this.view, frame, this.screen);
  }
  zoomBy(factor) {
    const down = this.view.y <= 0 ? -this.view.y * this.view.zoom : this.screen.height / 2;
    this.move(zoomed(this.view, factor, 0, down));
  }
  move(view) {
    this.actions.move(confined(view, this.layout.bounds, this.screen));
  }
  closed() {
    return this.layout.placed.filter((placed) => !placed.isOpen);
  }
  firstInSight() {
    return this.closed().find(({ top }) => top >= this.view.y);
  }
  underCursor() {
    return this.closed().find(({ part }) => part.layers.some((layer) => layer.id === this.cursor));
  }
  activate(target) {
    const faulty = "kind" in target && target.kind === "box" ? faultsOf(target)[0]?.layer : void 0;
    const layer = faulty ?? ("kind" in target ? target.layers[0] : target);
    this.putCursor(layer?.id);
    if ("kind" in target && target.kind !== "box") this.actions.toggle(target);
    else if (layer) this.actions.select(layer);
  }
  /** Handles a key press. Returns false if the canvas does not use this key. */
  press(key) {
    const current = this.underCursor();
    const around = current?.part.parent;
    if (MOVING_KEYS.includes(key)) {
      const next = step(key, current, this.closed()) ?? current ?? this.firstInSight();
      this.putCursor(next?.part.layers[0]?.id);
      if (next) this.move(this.viewShowing(next));
    } else if ((key === "Enter" || key === " ") && current) this.activate(current.part);
    else if (key === "Escape" && around?.parent) this.activate(around);
    else if (key === "+" || key === "=") this.zoomBy(ZOOM_STEP);
    else if (key === "-") this.zoomBy(1 / ZOOM_STEP);
    else return false;
    return true;
  }
};

// src/picture/layout/rows.ts
var CELL_GAP = 20;
var LANE_GAP = 14;
var ROW_GAP = 22;
var WIDEST_ROW_GAP = 64;
var SIDE_WEIGHT = 1e-4;
var LANE_WEIGHT = 1e-8;
var MOST_LANES = 2e4;
function arrange(children, links) {
  const rowOf = rank(children, links);
  const lastRow = [...rowOf.values()].reduce((lowest, row) => Math.max(lowest, row), 0) + 1;
  const rows = Array.from({ length: lastRow + 1 }, () => ({ cells: [], bottom: 0 }));
  const add = (child, row, inputs) => {
    const weight = !child ? LANE_WEIGHT : child.part.isSide ? SIDE_WEIGHT : 1;
    const cell = { child, row, x: 0, y: 0, weight, inputs };
    rows[row]?.cells.push(cell);
    return cell;
  };
  const cellOf = new Map(children.map((child) => [child.part, add(child, rowOf.get(child.part) ?? 1, [])]));
  const inlets = /* @__PURE__ */ new Map();
  const outlets = /* @__PURE__ */ new Map();
  const courses = /* @__PURE__ */ new Map();
  const readers = /* @__PURE__ */ new Map();
  for (const { source } of links) readers.set(source, (readers.get(source) ?? 0) + 1);
  let lanes = 0;
  for (const { source, from, to } of links) {
    const start = (from ? cellOf.get(from) : inlets.get(source)) ?? add(null, 0, []);
    if (!from) inlets.set(source, start);
    const end = (to && cellOf.get(to)) ?? add(null, lastRow, []);
    if (!to) outlets.set(source, end);
    const course = courses.get(source) ?? [start];
    courses.set(source, course);
    for (; course.length < end.row - start.row && lanes < MOST_LANES; lanes++) {
      const lane = add(null, start.row + course.length, [{ source, from: course.at(-1) ?? start }]);
      if (readers.get(source) === 1) lane.weight = start.weight;
      course.push(lane);
    }
    end.inputs.push({ source, from: course[end.row - start.row - 1] ?? start });
  }
  for (const { cells } of rows.slice(1)) spread(cells);
  straighten(rows);
  for (const [source, inlet] of inlets) {
    const fed = rows[1]?.cells.filter((cell) => cell.inputs.some(({ from }) => from === inlet)) ?? [];
    inlet.x = mean(fed.map((cell) => ({ x: cell.x + inletOffset(cell, source), weight: cell.weight })));
  }
  stack(rows);
  return { rows, inlets, outlets };
}
function outletX(cell, source) {
  return cell.x + (cell.child?.ports?.outlets.get(source) ?? 0);
}
function inletOffset(cell, source) {
  return cell.child?.ports?.inlets.get(source) ?? 0;
}
function rank(children, links) {
  const feeders = new Map(children.map(({ part }) => [part, []]));
  for (const { from, to } of links) if (to) feeders.get(to)?.push(from);
  const rowOf = /* @__PURE__ */ new Map();
  const row = (part) => (part && rowOf.get(part)) ?? 0;
  for (const [part, own] of feeders) rowOf.set(part, 1 + own.reduce((lowest, from) => Math.max(lowest, row(from)), 0));
  const firstReader = /* @__PURE__ */ new Map();
  for (const { from, to } of links) {
    if (from && to && feeders.get(from)?.length === 0) {
      firstReader.set(from, Math.min(firstReader.get(from) ?? Infinity, row(to)));
    }
  }
  for (const [part, reader] of firstReader) rowOf.set(part, reader - 1);
  return rowOf;
}
function mean(points) {
  const weight = points.reduce((sum, point) => sum + point.weight, 0);
  return weight === 0 ? 0 : points.reduce((sum, point) => sum + point.x * point.weight, 0) / weight;
}
function room(cell) {
  return cell.child ? cell.child.width + CELL_GAP : LANE_GAP;
}
function spread(cells) {
  for (const cell of cells) {
    const pulls = cell.inputs.map(({ source, from }) => ({
      x: from.row === 0 ? 0 : outletX(from, source) - inletOffset(cell, source),
      weight: from.weight
    }));
    cell.x = mean(pulls);
  }
  const origin = (cell) => cell.inputs[0]?.source.layers[0]?.box.index ?? 0;
  cells.sort(
    (left, right) => Math.round(left.x) - Math.round(right.x) || right.weight - left.weight || origin(right) - origin(left)
  );
  const pools = [];
  let packedEnd = 0;
  const packed = cells.map((cell) => {
    const middle2 = packedEnd + room(cell) / 2;
    packedEnd += room(cell);
    let pool = { x: cell.x - middle2, weight: cell.weight, count: 1 };
    for (let left = pools.at(-1); left && left.x > pool.x; left = pools.at(-1)) {
      pool = { x: mean([left, pool]), weight: left.weight + pool.weight, count: left.count + pool.count };
      pools.pop();
    }
    pools.push(pool);
    return middle2;
  });
  const shifts = pools.flatMap(({ x, count }) => Array(count).fill(x));
  cells.forEach((cell, at) => cell.x = Math.round((packed[at] ?? 0) + (shifts[at] ?? 0)));
}
function straighten(rows) {
  const below = /* @__PURE__ */ new Map();
  for (const { cells } of rows.slice(1).reverse()) {
    for (const direction of [1, -1]) {
      const outsideIn = direction > 0 ? cells.toReversed() : cells;
      outsideIn.forEach((lane, at) => {
        const [next, neighbour] = [below.get(lane), outsideIn[at - 1]];
        if (lane.child || !next || direction * (next.x - lane.x) <= 0) return;
        if (!neighbour || direction * (neighbour.x - next.x) >= (room(neighbour) + room(lane)) / 2) lane.x = next.x;
      });
    }
    for (const lane of cells) if (!lane.child && lane.inputs[0]) below.set(lane.inputs[0].from, lane);
  }
}
function stack(rows) {
  let bottom = 0;
  for (const row of rows.slice(1)) {
    let travel = 0;
    let height = 0;
    for (const cell of row.cells) {
      height = Math.max(height, cell.child?.height ?? 0);
      for (const { source, from } of cell.inputs) {
        travel = Math.max(travel, Math.abs(cell.x + inletOffset(cell, source) - outletX(from, source)));
      }
    }
    const gap = row === rows.at(-1) ? ROW_GAP / 2 : ROW_GAP;
    const top = bottom + Math.round(Math.min(WIDEST_ROW_GAP, gap + travel / 16));
    for (const cell of row.cells) cell.y = top;
    bottom = row.bottom = top + height;
  }
}

// src/picture/layout/layout.ts
var FRAME_PADDING = 12;
var FRAME_HEADER = 26;
var NARROWEST_FRAME = 300;
var ARROW_GAP = 22;
function layOut(net, isOpen, sizeOf2) {
  const links = linksByGroup(net, isOpen);
  const sheets = /* @__PURE__ */ new Map();
  function child(part) {
    if (part.kind === "box" || !isOpen(part)) return { part, ...sizeOf2(part), ports: null };
    const sheet = sheetOf(arrange(part.children.map(child), links.get(part) ?? []));
    sheets.set(part, sheet);
    return { part, width: sheet.width, height: sheet.height + FRAME_HEADER, ports: sheet.ports };
  }
  const placed = [];
  const wires = [];
  function put(sheet, middle2, top) {
    const shift = middle2 - sheet.middle;
    for (const cell of sheet.rows.flatMap((row) => row.cells)) {
      for (const wire of wiresInto(cell, sheet)) wires.push(moved(wire, shift, top));
      if (!cell.child) continue;
      const { part, width: width2, height: height2 } = cell.child;
      const inner = sheets.get(part);
      placed.push({ part, isOpen: !!inner, left: shift + cell.x - width2 / 2, top: top + cell.y, width: width2, height: height2 });
      if (inner) put(inner, shift + cell.x, top + cell.y + FRAME_HEADER);
    }
  }
  const whole = sheetOf(arrange(net.root.children.map(child), links.get(net.root) ?? []));
  put(whole, whole.middle, 0);
  const position = ({ part }) => part.layers[0]?.box.index ?? 0;
  placed.sort((first, second) => position(first) - position(second));
  const { width, height } = whole;
  return { placed, wires, bounds: { left: whole.middle - width / 2, top: 0, width, height } };
}
function linksByGroup(net, isOpen) {
  const links = /* @__PURE__ */ new Map();
  const seen = /* @__PURE__ */ new Set();
  const add = (within2, link) => {
    const key = [within2, link.source, link.from, link.to].map((part) => part?.key).join("\n");
    if (!within2 || seen.has(key)) return;
    seen.add(key);
    const own = links.get(within2) ?? [];
    own.push(link);
    links.set(within2, own);
  };
  const visible = (box) => {
    const all = lineage(box).slice(0, -1);
    return all.slice(all.findLastIndex((part) => part.kind === "box" || !isOpen(part)));
  };
  for (const box of net.boxes) {
    const reader = visible(box);
    for (const writer of box.feeders.map(visible)) {
      const left = writer.filter((part) => !reader.includes(part));
      const entered = reader.filter((part) => !writer.includes(part));
      const [source, from, to] = [left[0], left.pop(), entered.pop()];
      if (!source || !from || !to) continue;
      add(from.parent, { source, from, to });
      for (const part of left) add(part.parent, { source, from: part, to: null });
      for (const part of entered) add(part.parent, { source, from: null, to: part });
    }
  }
  return links;
}
function sheetOf(arranged) {
  let [left, right] = [0, 0];
  for (const cell of arranged.rows.flatMap((row) => row.cells)) {
    const half = (cell.child?.width ?? 0) / 2;
    left = Math.min(left, cell.x - half);
    right = Math.max(right, cell.x + half);
  }
  const middle2 = Math.round((left + right) / 2);
  const offsets = (cells) => new Map([...cells].map(([source, cell]) => [source, cell.x - middle2]));
  return {
    ...arranged,
    middle: middle2,
    width: Math.max(NARROWEST_FRAME, right - left + 2 * FRAME_PADDING),
    height: arranged.rows.at(-1)?.bottom ?? 0,
    ports: { inlets: offsets(arranged.inlets), outlets: offsets(arranged.outlets) }
  };
}
function wiresInto(cell, sheet) {
  const hasArrow = cell.child !== null && cell.child.ports === null;
  const wires = cell.inputs.map(({ source, from }) => ({
    startX: outletX(from, source),
    startY: from.row === 0 ? -FRAME_HEADER : from.y + (from.child?.height ?? 0),
    turnY: sheet.rows[from.row]?.bottom ?? 0,
    endX: cell.x + inletOffset(cell, source),
    endY: cell.y,
    hasArrow
  }));
  if (hasArrow && wires.length > 1) fanOut(wires, cell.x, cell.child?.width ?? 0);
  return wires;
}
function fanOut(wires, middle2, width) {
  wires.sort((left, right) => left.startX - right.startX);
  const gap = Math.min(ARROW_GAP, width / 2 / wires.length);
  const straight = wires.findIndex((wire) => wire.startX === middle2);
  const central = straight < 0 ? (wires.length - 1) / 2 : straight;
  wires.forEach((wire, at) => wire.endX = Math.round(middle2 + (at - central) * gap));
}
function moved(wire, x, y) {
  const { startX, startY, turnY, endX, endY } = wire;
  return { ...wire, startX: startX + x, startY: startY + y, turnY: turnY + y, endX: endX + x, endY: endY + y };
}

// src/picture/panel/findings.ts
function findingsPage(model, remedies, go) {
  const items = model.findings.map((finding) => {
    const hasLayer = finding.layers.some((layer) => layer !== null);
    const place = tag("span", { class: "quiet" }, finding.place);
    return tag("li", {}, hasLayer ? button({ class: "finding" }, () => go(finding), ...said(finding), place) : explained(finding, remedies, place));
  });
  const unlisted = model.findingCount - model.findings.length;
  return [
    items.length > 0 ? oneTabStop(tag("ul", { class: "findings" }, ...items)) : tag("p", {}, "No findings."),
    unlisted > 0 ? tag("p", {}, `${counted(unlisted, "more finding")} did not fit here. ${remedies.allFindings()}`) : null,
    tag("p", { class: "quiet" }, `Checked for ${model.caffe}.`)
  ];
}
function explained(finding, remedies, place = null) {
  return tag("div", { class: "finding" }, ...said(finding), tag("span", { class: "quiet" }, remedies.help(finding)), place);
}
function said({ severity, rule, message }) {
  return [tag("b", { class: severity }, `${SIGNS[severity]} ${severity}: ${rule}`), tag("span", {}, message)];
}

// src/picture/panel/settings.ts
var FIELD_NAME = /\b\w+ *:? *$/;
var LONGEST_FIELD_NAME = 64;
function markedSettings({ settings, findings }) {
  const marks = findings.flatMap(({ severity, fields }) => fields.map(([from, to]) => ({ severity, from, to })));
  marks.sort((first, second) => first.from - second.from);
  const pieces = [];
  let done = 0;
  for (const { severity, from, to } of marks.filter((mark) => mark.to - mark.from < settings.length)) {
    if (from < done) continue;
    const name = FIELD_NAME.exec(settings.slice(Math.max(done, from - LONGEST_FIELD_NAME), from))?.[0] ?? "";
    const start = name.includes(":") ? from - name.length : from;
    pieces.push(settings.slice(done, start), tag("mark", { class: severity }, settings.slice(start, to)));
    done = to;
  }
  return tag("pre", {}, ...pieces, settings.slice(done));
}

// src/picture/panel/details.ts
function detailsPage(net, layer, remedies, go) {
  if (!layer) return [tag("p", { class: "quiet" }, "Click a layer for its settings, shapes, memory and findings.")];
  const blob = ({ name, shape }, word, neighbours) => {
    const links = neighbours.flatMap((other) => [" ", button({ class: "link" }, () => go(other), other.name)]);
    const ends = links.length > 0 ? tag("div", { class: "quiet" }, word, ...links) : null;
    return tag("div", {}, `${name}: `, tag("span", { class: "shape" }, shape), ends);
  };
  const writers = (writer) => writer === null ? [] : net.layers.slice(writer, writer + 1);
  const weightShapes = layer.weightShapes.flatMap((shape) => [" ", tag("span", { class: "shape quiet" }, shape)]);
  const cudnn = `${bytes(layer.cudnnBytes)} of it is cuDNN's handles and workspaces`;
  const rows = {
    Bottoms: layer.bottoms.map((bottom) => blob(bottom, "from", writers(bottom.writer))),
    Tops: layer.tops.map((top, slot) => blob(top, "to", [...new Set(layer.readers[slot])])),
    Weights: layer.weights === 0 && weightShapes.length === 0 ? [] : [known(layer.weights), ...weightShapes],
    "Multiply-adds": layer.multiplyAdds === 0 ? [] : [known(layer.multiplyAdds)],
    "GPU memory": [
      amountText("memory", amountOf("memory", [layer])),
      layer.cudnnBytes > 0 ? tag("div", { class: "quiet" }, cudnn) : null
    ]
  };
  const facts = Object.entries(rows).flatMap(
    ([name, content]) => content.length > 0 ? [tag("dt", {}, name), tag("dd", {}, ...content)] : []
  );
  const hasUnknownSize = [...layer.bottoms, ...layer.tops].some(({ shape }) => /[?…]/.test(shape));
  const hint = remedies.shapes(net.state.wantedShapes) ?? "A size marked ? depends on the data, or is unknown because of an error.";
  return [
    tag("h2", {}, layer.name),
    tag("p", { class: "quiet" }, `${layer.caption} · line ${layer.line}`),
    ...layer.findings.map((finding) => explained(finding, remedies)),
    oneTabStop(tag("dl", {}, ...facts)),
    hasUnknownSize ? tag("p", {}, hint) : null,
    layer.settings ? markedSettings(layer) : null
  ];
}
function known(count) {
  return count === null ? "unknown" : grouped(count);
}

// src/picture/panel/legend.ts
var FAMILIES = {
  data: "Data",
  convolution: "Convolution",
  dense: "Dense and recurrent",
  pooling: "Pooling",
  activation: "Activation",
  normalization: "Normalization",
  plumbing: "Moving and combining",
  detection: "Detection",
  loss: "Losses and metrics",
  other: "Other"
};
var KEYS = {
  "Drag, scroll": "Move",
  "Ctrl and scroll, pinch, + −": "Zoom",
  "Arrows, Home, End": "Go from box to box",
  "Click, Enter": "See a layer, or open a group",
  Escape: "Fold the group around a box",
  "/": "Find a layer; Enter goes to the next"
};
function legendPage() {
  const swatch = (kind) => tag("span", { class: `swatch ${kind}` });
  const families = Object.entries(FAMILIES).map(([family, name]) => tag("li", {}, swatch(family), name));
  const signs = [
    [swatch("folded"), "A folded stage or block, with its output shape"],
    [swatch("scale"), "From least to most memory or work, among the boxes that are drawn"],
    [tag("b", { class: "error" }, SIGNS.error), "An error"],
    [tag("b", { class: "warning" }, SIGNS.warning), "A warning"],
    ["+ ReLU", "A layer that works in place"],
    ["3×3 /2", "The window and its stride"],
    ["← label", "A blob from a data layer far above"],
    ["?", "An unknown size"]
  ];
  const list = (rows) => tag("dl", {}, ...rows.flatMap(([term, meaning]) => [tag("dt", {}, term), tag("dd", {}, meaning)]));
  return [tag("ul", { class: "families" }, ...families), list(signs), tag("h3", {}, "Getting around"), list(Object.entries(KEYS))];
}

// src/picture/panel/ranking.ts
var MOST_RANKED = 25;
function rankingPage(measure, net, remedies, go) {
  const { memory, wantedShapes } = net.state;
  const ofLayers = amountOf(measure, net.layers);
  const total = measure === "memory" ? { value: memory.bytes, isWhole: !memory.isLowerBound } : ofLayers;
  const row = (name, amount, longest) => {
    const bar = tag("span", { class: "bar" });
    bar.style.width = `${100 * amount.value / longest}%`;
    return [
      tag("span", { class: "name" }, name),
      tag("span", { class: "amount" }, amountText(measure, amount)),
      tag("span", { class: "share quiet" }, percent(amount.value / total.value)),
      bar
    ];
  };
  const ranked = net.layers.map((layer) => ({ layer, amount: amountOf(measure, [layer]) })).filter(({ amount }) => amount.value > 0).sort((first, second) => second.amount.value - first.amount.value);
  const heaviest = ranked[0]?.amount.value ?? 1;
  const rows = ranked.slice(0, MOST_RANKED).map(({ layer, amount }) => button({ class: "row" }, () => go(layer), ...row(layer.name, amount, heaviest)));
  const others = ranked.slice(MOST_RANKED).map(({ layer }) => layer);
  const ranking = [
    rows.length > 0 ? tag("h3", {}, "The heaviest layers") : null,
    oneTabStop(tag("div", { class: "ranking" }, ...rows)),
    others.length > 0 ? note(`And ${amountText(measure, amountOf(measure, others))} in ${counted(others.length, "more layer")}.`) : null
  ];
  const unknown = total.isWhole ? null : tag("p", {}, remedies.shapes(wantedShapes) ?? "Some layers have a fault or an unknown type, and are not counted.");
  if (measure === "work") {
    const heading = tag("h2", {}, `Multiply-adds: ${amountText(measure, total)}`);
    return [heading, note("In one forward pass over a batch."), unknown, ...ranking];
  }
  const parts = [
    row("The layers", ofLayers, total.value),
    ...memory.rest.map((part) => row(part.name, { value: part.bytes, isWhole: true }, total.value))
  ];
  const { card, isCardAssumed, currentToolkit, assumptions } = memory;
  const current = currentToolkit ? ` On ${currentToolkit.card} it is ${bytes(currentToolkit.bytes)}.` : "";
  return [
    tag("h2", {}, `GPU memory: ${amountText(measure, total)}`),
    isCardAssumed ? note(`This assumes the card ${card}.${current} `, remedies.card()) : note(`On ${card}.`),
    unknown,
    tag("div", { class: "parts" }, ...parts.map((content) => tag("div", { class: "row" }, ...content))),
    ...ranking,
    assumptions.length > 0 ? note(`This assumes that ${new Intl.ListFormat("en-GB").format(assumptions)}.`) : null
  ];
}
var note = (...content) => tag("p", { class: "quiet" }, ...content);

// src/picture/panel/panel.ts
var NAMES = { findings: "Findings", layer: "Layer", memory: "Memory", work: "Work", legend: "Legend" };
var Panel = class {
  constructor(actions, remedies) {
    this.actions = actions;
    this.remedies = remedies;
  }
  actions;
  remedies;
  tabs = tag("nav", { "aria-label": "Pages" });
  page = tag("div", { class: "page", tabindex: "-1" });
  element = tag("aside", {}, this.tabs, this.page);
  shown;
  show(model, net, chosen, selected) {
    const layer = chosen === "layer" ? selected : void 0;
    const before = this.shown;
    if (before?.net === net && before.chosen === chosen && before.layer === layer) return;
    this.shown = { net, chosen, layer };
    const tab = chosen ?? (model.findingCount > 0 ? "findings" : "memory");
    this.element.classList.toggle("closed", chosen === null);
    refill(this.tabs, [this.tabButtons(model, tab)]);
    const hadFocus = this.page.matches(":focus-within");
    fill(this.page, this.content(tab, model, net, layer));
    if (before?.chosen !== chosen || before.layer?.id !== layer?.id) this.page.scrollTop = 0;
    if (hadFocus) this.page.focus();
  }
  tabButtons(model, current) {
    const count = tag("span", { class: `badge ${model.findings[0]?.severity}` }, String(model.findingCount));
    const buttons = TABS.map((tab) => {
      const badge = tab === "findings" && model.findingCount > 0 ? count : null;
      return button({ "aria-pressed": String(tab === current) }, () => this.actions.chooseTab(tab), NAMES[tab], badge);
    });
    const closePage = () => {
      this.actions.chooseTab(null);
      this.tabs.querySelectorAll("button")[TABS.indexOf(current)]?.focus();
    };
    const close = button({ class: "close", "aria-label": "Close the page" }, closePage, "×");
    return oneTabStop(tag("div", { class: "tabs" }, ...buttons, close));
  }
  content(tab, model, net, layer) {
    const go = (other) => this.actions.select(other, tab);
    if (tab === "findings") return findingsPage(model, this.remedies, (finding) => this.actions.follow(finding));
    if (tab === "layer") return detailsPage(net, layer, this.remedies, go);
    return tab === "legend" ? legendPage() : rankingPage(tab, net, this.remedies, go);
  }
};

// src/picture/remedies.ts
var Remedies = class {
  constructor(controls) {
    this.controls = controls;
  }
  controls;
  shapes(wanted) {
    const { controls } = this;
    if (wanted.length === 0) return null;
    const way = controls ? [" ", button({ class: "link" }, () => controls.showShapes(wanted.join(" ")), "Give the input's shape")] : [" Give them with", ...wanted.flatMap((shape) => [" ", tag("code", {}, `--shape ${shape}`)])];
    return tag("span", {}, "Sizes marked ? are unknown.", ...way);
  }
  card() {
    const { controls } = this;
    return controls ? button({ class: "link" }, () => controls.showCard(), "Choose your card") : "Name your card with --gpu.";
  }
  help({ help, plainHelp }) {
    return (this.controls && plainHelp) ?? help;
  }
  allFindings() {
    return this.controls ? "The list below the text has them all." : "`caffelint check --format concise` lists them all.";
  }
};

// src/picture/search.ts
var MOST_LISTED = 8;
function matches(model, drawn, query) {
  const names = /* @__PURE__ */ new Set();
  const found = [.../* @__PURE__ */ new Set([drawn, ...model.states])].flatMap((state) => {
    const own = state.layers.map((layer, index) => ({ state, index, layer, rank: rank2(layer, query) }));
    const added = own.filter((match) => match.rank >= 0 && !names.has(match.layer.name));
    for (const { layer } of added) names.add(layer.name);
    return added;
  });
  return found.sort((first, second) => first.rank - second.rank);
}
function rank2(layer, query) {
  const [name, wanted] = [layer.name.toLowerCase(), query.toLowerCase()];
  const others = [layer.type, ...layer.tops.map((top) => top.name)];
  return [
    layer.name === query,
    name === wanted,
    name.startsWith(wanted),
    name.includes(wanted),
    others.some((text) => text.toLowerCase().includes(wanted))
  ].indexOf(true);
}
function searchField(find, go) {
  const input = tag("input", {
    type: "search",
    role: "combobox",
    placeholder: "Find a layer",
    "aria-label": "Find a layer by its name, type or top",
    "aria-controls": "matches",
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false"
  });
  const count = tag("span", { class: "count quiet", role: "status" });
  const list = tag("ul", { id: "matches", role: "listbox", hidden: "" });
  let chosen = 0;
  let hasGone = false;
  const found = () => input.value.trim() ? find(input.value.trim()) : [];
  function show(isListed) {
    const all = found();
    const first = Math.max(0, chosen - MOST_LISTED + 1);
    const options = all.slice(first, first + MOST_LISTED).map(({ layer }, at) => {
      const attributes = { id: `match-${first + at}`, role: "option", "aria-selected": String(first + at === chosen) };
      const option = tag("li", attributes, tag("span", {}, layer.name), tag("span", { class: "quiet" }, layer.type));
      option.addEventListener("click", () => choose(first + at));
      return option;
    });
    fill(list, options);
    list.hidden = !isListed || all.length === 0;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `match-${chosen}`);
    count.textContent = all.length > 0 ? `${chosen + 1}/${all.length}` : input.value.trim() && "none";
  }
  function choose(at) {
    const match = found()[at];
    [chosen, hasGone] = [at, true];
    if (match) go(match);
    show(false);
  }
  input.addEventListener("input", () => {
    [chosen, hasGone] = [0, false];
    show(true);
  });
  input.addEventListener("keydown", (event) => {
    const { length } = found();
    const after = (steps) => (chosen + steps + length) % length;
    if (length === 0) return;
    if (event.key === "Enter") choose(hasGone ? after(event.shiftKey ? -1 : 1) : after(0));
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      [chosen, hasGone] = [after(event.key === "ArrowDown" ? 1 : -1), false];
      show(true);
    }
  });
  input.addEventListener("blur", () => show(false));
  list.addEventListener("mousedown", (event) => event.preventDefault());
  return tag("div", { class: "search" }, input, count, list);
}

// src/picture/toolbar.ts
var Toolbar = class {
  constructor(search, remedies, actions) {
    this.remedies = remedies;
    this.actions = actions;
    this.shading.addEventListener("change", () => actions.shade(this.shading.value || null));
    const whole = button({ title: "Fold every stage, and show the whole net" }, () => actions.showWhole(), "Whole net");
    const zoomOut = button({ "aria-label": "Zoom out" }, () => actions.zoomBy(1 / ZOOM_STEP), "−");
    const zoomIn = button({ "aria-label": "Zoom in" }, () => actions.zoomBy(ZOOM_STEP), "+");
    const joined = (...buttons) => tag("div", { class: "joined" }, ...buttons);
    this.element = tag(
      "header",
      {},
      tag("div", { class: "controls finding-controls" }, this.states, search, this.shading),
      tag("div", { class: "controls" }, joined(whole, this.allLayers), joined(zoomOut, this.actualSize, zoomIn)),
      this.summary
    );
  }
  remedies;
  actions;
  element;
  states = tag("div", { class: "states" });
  summary = tag("p", { class: "summary" });
  shading = tag(
    "select",
    { "aria-label": "Colour the layers by" },
    tag("option", { value: "" }, "By type"),
    tag("option", { value: "memory" }, "By memory"),
    tag("option", { value: "work" }, "By work")
  );
  allLayers = button({ title: "Open every stage and block" }, () => this.actions.openAll(), "All layers");
  actualSize = button({ class: "zoom", title: "Actual size" }, () => this.actions.zoomBy(1 / this.zoom));
  zoom = 1;
  showNet(model, net) {
    const buttons = model.states.map((state, index) => {
      const hasError = model.findings.some(({ severity, layers: layers2 }) => severity === "error" && layers2[index] !== null);
      const sign2 = hasError ? tag("span", { class: "error", title: "It has an error" }, ` ${SIGNS.error}`) : null;
      return button({ "aria-pressed": String(state === net.state) }, () => this.actions.chooseState(state), state.name, sign2);
    });
    refill(this.states, [oneTabStop(tag("div", { class: "joined", role: "group", "aria-label": "State" }, ...buttons))]);
    const { layers, memory, wantedShapes } = net.state;
    fill(this.summary, [`${counted(layers.length, "layer")}. ${memorySentence(memory)} `, this.remedies.shapes(wantedShapes)]);
    this.allLayers.disabled = net.root.children.every((child) => child.kind === "box");
  }
  showView(zoom, shading) {
    this.zoom = zoom;
    this.actualSize.textContent = `${Math.max(1, Math.round(zoom * 100))}%`;
    this.shading.value = shading ?? "";
  }
};

// src/picture/explorer.ts
var Explorer = class {
  constructor(options) {
    this.options = options;
    this.canvas = new Canvas({
      select: (layer) => this.choose(layer, "layer"),
      toggle: (group2) => this.step(() => this.toggle(group2)),
      move: (view) => this.update({ view }),
      resize: () => this.owesScrolling ? this.scrollToSelected() : this.look()
    });
    const search = searchField(
      (query) => this.model && this.net ? matches(this.model, this.net.state, query) : [],
      ({ state, index }) => this.chooseIn(state, index)
    );
    const remedies = new Remedies(options.controls);
    this.toolbar = new Toolbar(search, remedies, {
      chooseState: ({ name }) => this.step(() => this.holding(this.canvas.anchor(this.selected), { state: name })),
      shade: (shading) => this.update({ shading }),
      showWhole: () => this.step(() => this.showWhole()),
      openAll: () => this.step(() => this.openAll()),
      zoomBy: (factor) => this.canvas.zoomBy(factor)
    });
    this.panel = new Panel(
      {
        chooseTab: (tab) => this.update(tab === "memory" || tab === "work" ? { tab, shading: tab } : { tab }),
        select: (layer, tab) => this.choose(layer, tab),
        follow: (finding) => this.follow(finding)
      },
      remedies
    );
    this.element = tag("div", { class: "explorer" }, this.toolbar.element, this.canvas.element, this.panel.element);
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.querySelector("input")?.select();
    });
    this.address = options.keepsPlaceInUrl ? followAddress((place) => this.update(place)) : void 0;
  }
  options;
  element;
  canvas;
  toolbar;
  panel;
  address;
  place = START;
  model;
  net;
  /** The inputs of the last drawing. The canvas is redrawn only if one of them changes. */
  drawn = [];
  /** True if a layer was revealed while the picture was hidden. The picture scrolls to it once it is visible. */
  owesScrolling = false;
  show(model) {
    const isAnother = this.model && !isSameNet(this.model, model);
    const anchor = this.canvas.anchor(this.selected);
    this.model = model;
    if (isAnother) {
      this.net = void 0;
      this.update(START);
    } else if (this.place.view) this.holding(anchor, {});
    else this.update({});
  }
  reveal(layerName, line2, path) {
    const isMeant = (layer2) => layer2.name === layerName && layer2.line === (line2 ?? layer2.line);
    const states = [this.net?.state, ...this.model?.states ?? []];
    const state = states.find((state2) => state2?.layers.some(isMeant) && state2.path === (path ?? state2.path));
    if (!state) return;
    this.update({ state: state.name });
    const layer = this.net?.layers.find(isMeant);
    if (layer) this.select(layer, this.place.tab);
  }
  get selected() {
    return this.net?.layers.find(({ id }) => id === this.place.layer);
  }
  update(change) {
    const place = this.place = { ...this.place, ...change };
    const { model } = this;
    const state = model?.states.find(({ name }) => name === place.state) ?? model?.states[model.firstState];
    if (!model || !state) return;
    if (this.net?.state !== state) {
      const before = this.net;
      this.net = netOf(model, state);
      if (before?.state.name === state.name) place.toggled = carriedOver(place, before.root, this.net.root);
      this.toolbar.showNet(model, this.net);
    }
    const wanted = [this.net, place.isAllOpen, place.toggled.join("\n"), place.shading];
    if (wanted.some((value, at) => value !== this.drawn[at])) {
      this.drawn = wanted;
      this.canvas.draw(layOut(this.net, (group2) => isOpenIn(place, group2), sizeOf), place.shading);
    }
    this.canvas.mark(this.selected);
    this.panel.show(model, this.net, place.tab, this.selected);
    this.look();
    this.address?.replace(place);
  }
  look() {
    this.canvas.look(this.place.view);
    this.toolbar.showView(this.canvas.view.zoom, this.place.shading);
  }
  /** Runs an action as one history step, which the Back button undoes. */
  step(action) {
    const before = this.place;
    action();
    this.address?.push(before, this.place);
  }
  /** Applies a change to the layout, and keeps `anchor` at the same position on the screen. */
  holding(anchor, change) {
    const { x, y, zoom } = this.canvas.view;
    this.update(change);
    const moved2 = anchor && this.canvas.placeOf(anchor.part.key);
    if (!anchor || !moved2) return;
    const right = moved2.left + moved2.width / 2 - anchor.left - anchor.width / 2;
    this.update({ view: { x: x + right, y: y + moved2.top - anchor.top, zoom } });
  }
  toggle(group2) {
    this.holding(this.canvas.placeOf(group2.key), { toggled: toggling(this.place, [group2]) });
    const placed = this.canvas.placeOf(group2.key);
    if (placed) this.update({ view: placed.isOpen ? this.canvas.viewAcross(placed) : this.canvas.viewShowing(placed) });
  }
  showWhole() {
    this.update({ isAllOpen: false, toggled: [] });
    this.update({ view: this.canvas.viewOfAll() });
  }
  openAll() {
    const isAtStart = this.canvas.view.y <= 0;
    const change = { isAllOpen: true, toggled: [] };
    if (isAtStart) this.update({ ...change, view: null });
    else this.holding(this.canvas.anchor(this.selected), change);
  }
  /** Selects a finding's layer. The current state is kept if the finding applies to it. */
  follow(finding) {
    const places = (this.model?.states ?? []).flatMap((state, at) => {
      const index = finding.layers[at];
      return typeof index === "number" ? [{ state, index }] : [];
    });
    const target = places.find(({ state }) => state === this.net?.state) ?? places[0];
    if (target) this.chooseIn(target.state, target.index);
  }
  chooseIn(state, index) {
    this.step(() => {
      this.update({ state: state.name });
      const layer = this.net?.layers[index];
      if (layer) this.select(layer, "layer");
    });
    this.announce();
  }
  choose(layer, tab) {
    this.step(() => this.select(layer, tab));
    this.announce();
  }
  announce() {
    if (!this.net || !this.selected) return;
    const { name, line: line2, from } = this.selected;
    this.options.onSelect?.({ path: this.net.state.path, name, line: line2, from });
  }
  select(layer, tab) {
    const isFolded = (group2) => group2.kind !== "net" && !isOpenIn(this.place, group2);
    const folded = lineage(layer.box).filter((part) => part.kind !== "box").filter(isFolded);
    const view = this.canvas.isVisible ? this.canvas.view : null;
    this.update({ layer: layer.id, tab, view, toggled: toggling(this.place, folded) });
    this.canvas.putCursor(layer.id);
    this.scrollToSelected();
  }
  scrollToSelected() {
    this.canvas.measure();
    this.owesScrolling = !this.canvas.isVisible;
    this.look();
    const target = this.selected && this.canvas.placeOf(this.selected.box.key);
    if (target && this.canvas.isVisible) this.update({ view: this.canvas.viewShowing(target) });
  }
};
function isSameNet(first, second) {
  const names = (model) => new Set(model.states.flatMap((state) => state.layers.map(({ name }) => name)));
  const [before, now] = [names(first), names(second)];
  const shared = [...now].filter((name) => before.has(name)).length;
  return 2 * shared >= Math.min(before.size, now.size);
}

// src/picture/picture.css
var picture_default = `:host {
  display: block;
  height: 100%;
  container-type: inline-size;
  color-scheme: light dark;
  color: var(--text);
  font: 13px/1.4 system-ui, sans-serif;

  --text: light-dark(#1c2128, #e4e8ee);
  --quiet: light-dark(#565f6b, #a6afbc);
  --surface: light-dark(#fff, #191c22);
  --ground: light-dark(#f5f6f8, #111318);
  --rule: light-dark(#d5d9e0, #343a45);
  --wire: light-dark(#7d8692, #7f8998);
  --accent: light-dark(#1f5fd0, #7db0ff);
  --heat: light-dark(#9a80f5, #6040cc);
  --error: light-dark(#c2202a, #ff8d8d);
  --warning: light-dark(#955600, #f2b84b);
  --mono: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace;
}

* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
button, input, select { font: inherit; color: inherit; }
button { padding: 0; border: 0; background: none; cursor: pointer; }
button:disabled { opacity: 0.45; cursor: default; }
ul { margin: 0; padding: 0; list-style: none; }
code { font: 12px var(--mono); color: var(--text); }

.quiet, .note { color: var(--quiet); }
.error { color: var(--error); }
.warning { color: var(--warning); }
.shape { white-space: nowrap; }
.amount, .share { white-space: nowrap; font-variant-numeric: tabular-nums; }
.message { margin: 0; padding: 32px 16px; text-align: center; }

.data { --hue: #3fa34d; }
.convolution { --hue: #3b87e0; }
.dense { --hue: #8a63d2; }
.pooling { --hue: #ee8f25; }
.activation { --hue: #d4bd13; }
.normalization { --hue: #1cb0a3; }
.plumbing { --hue: #8a919c; }
.detection { --hue: #d15fbe; }
.loss { --hue: #dd6558; }
.other { --hue: var(--rule); }

.explorer {
  display: grid;
  grid-template: auto minmax(0, 1fr) auto / minmax(0, 1fr);
  height: 100%;
  background: var(--surface);
}

/* The toolbar */

header { grid-column: 1 / -1; display: flex; flex-wrap: wrap; gap: 6px 12px; padding: 8px 10px 6px; border-bottom: 1px solid var(--rule); }
.controls { display: flex; flex: 1 0 auto; gap: 6px; justify-content: space-between; align-items: start; max-width: 100%; }
.finding-controls { flex: 1000 1 340px; flex-wrap: wrap; justify-content: start; min-width: 0; }
.joined { display: flex; flex-wrap: wrap; overflow: hidden; border: 1px solid var(--rule); border-radius: 6px; }
.joined button { min-width: 32px; min-height: 28px; padding: 0 9px; overflow-wrap: anywhere; }
.joined button + button { border-left: 1px solid var(--rule); }
.joined button:enabled:hover, button.row:hover, button.finding:hover, #matches li:hover { background: var(--ground); }
.joined button[aria-pressed="true"]:enabled { background: color-mix(in srgb, var(--accent) 16%, var(--surface)); }
.joined .zoom { width: 52px; padding: 0; }
input, select { height: 30px; padding: 0 6px; border: 1px solid var(--rule); border-radius: 6px; background: var(--surface); }
.summary { flex: 1 0 100%; max-height: 4.2em; margin: 0; overflow-y: auto; color: var(--quiet); font-size: 12px; overflow-wrap: anywhere; }

.search { position: relative; flex: 1 1 90px; max-width: 320px; }
.search input { width: 100%; appearance: none; }
.search input:not(:placeholder-shown) { padding-right: 44px; }
.search input::-webkit-search-cancel-button { display: none; }
.count { position: absolute; top: 7px; right: 6px; font-size: 11px; pointer-events: none; }
#matches {
  position: absolute;
  z-index: 2;
  top: 33px;
  width: max(100%, 230px);
  overflow: hidden;
  border: 1px solid var(--rule);
  border-radius: 6px;
  background: var(--surface);
  box-shadow: 0 4px 14px #0003;
}
#matches li { display: flex; justify-content: space-between; gap: 8px; padding: 5px 8px; cursor: pointer; white-space: nowrap; }
#matches li span { overflow: hidden; text-overflow: ellipsis; }
#matches li[aria-selected="true"] { background: color-mix(in srgb, var(--accent) 16%, var(--surface)); }

/* The canvas. A box's line height and padding are also in canvas/faces.ts. */

.canvas { position: relative; isolation: isolate; overflow: clip; background: var(--ground); cursor: grab; touch-action: none; user-select: none; }
.canvas:focus-visible { outline: none; }
.world { position: absolute; transform-origin: 0 0; font-size: 12px; line-height: 16px; }
.world > * { position: absolute; }
.world svg { width: 1px; height: 1px; overflow: visible; pointer-events: none; }
.lines { fill: none; stroke: var(--wire); stroke-width: 1.25px; }
.arrows { fill: var(--wire); }

.box, .folded, .swatch {
  --fill: color-mix(in srgb, var(--hue) 19%, var(--surface));
  --edge: color-mix(in srgb, var(--hue) 70%, var(--rule));
  border: 1px solid var(--edge);
  border-radius: 7px;
  background: var(--fill);
}
.world > .box, .world > .folded { padding: 5px 9px; cursor: pointer; }
.folded {
  --fill: var(--surface);
  --edge: var(--wire);
  box-shadow: 3px 3px 0 -1px var(--fill), 3px 3px 0 var(--edge);
}
.shaded > .box, .shaded > .folded { --fill: color-mix(in srgb, var(--heat) calc(var(--share) * 85%), var(--surface)); --edge: var(--wire); }
.shaded .quiet { color: inherit; }
.shaded .fault { padding: 0 3px; border-radius: 3px; background: var(--surface); }
.world > .has-warning { --edge: var(--warning); outline: 1.5px solid var(--edge); }
.world > .has-error { --edge: var(--error); outline: 1.5px solid var(--edge); }
.world > [aria-selected] { box-shadow: 0 0 0 3px var(--accent), 0 0 12px 4px color-mix(in srgb, var(--accent) 45%, transparent); }
.canvas.keyed:focus .cursor { outline: 2px dashed var(--text); outline-offset: 4px; }

.line, .header { display: flex; justify-content: space-between; gap: 8px; white-space: nowrap; }
.line { height: 16px; }
.line > *, .header > * { overflow: hidden; text-overflow: ellipsis; }
.line > .shape { flex: none; max-width: 100%; }
.line > .amount, .sign { flex: none; }
.line > .shape:empty { display: none; }
.title { flex: 1 1 auto; font-weight: 600; }
.sign { width: 16px; border-radius: 4px; background: color-mix(in srgb, var(--wire) 22%, transparent); text-align: center; }
.fault { font-weight: 600; }
.in-place { border-radius: 3px; }
.in-place:hover, .fault:hover { text-decoration: underline; }
.in-place[aria-selected] { background: var(--accent); color: var(--surface); }
.folded:hover .sign, .header:hover .sign { background: var(--accent); color: var(--surface); }

.frame { border: 1px solid var(--rule); border-radius: 9px; background: color-mix(in srgb, var(--wire) 4%, transparent); }
.header {
  position: relative;
  z-index: 1;
  justify-content: start;
  padding: 5px 9px 4px;
  border-bottom: 1px solid var(--rule);
  border-radius: 8px 8px 0 0;
  background: var(--surface);
  cursor: pointer;
}
.header .quiet { flex-shrink: 100; }

.pin {
  position: absolute;
  max-width: 200px;
  overflow: hidden;
  padding: 1px 7px;
  border: 1.5px solid;
  border-radius: 0 10px 10px 0;
  background: var(--surface);
  font-size: 12px;
  font-weight: 600;
  text-overflow: ellipsis;
  white-space: nowrap;
  transform: translateY(-50%);
  cursor: pointer;
}

/* The panel */

aside { display: flex; flex-direction: column; min-height: 0; border-top: 1px solid var(--rule); }
aside:not(.closed) { height: min(42vh, 340px); }
.closed .page, .closed .close { display: none; }
.tabs { display: flex; padding: 0 4px; }
.tabs button { min-width: 0; padding: 8px clamp(3px, 1.4cqw, 7px); overflow: hidden; color: var(--quiet); text-overflow: ellipsis; white-space: nowrap; }
.tabs button:hover { color: var(--text); }
aside:not(.closed) .tabs [aria-pressed="true"] { color: var(--text); box-shadow: inset 0 -2px 0 var(--accent); }
.tabs .close { flex: none; margin-left: auto; padding-inline: 10px; }
.badge { margin-left: 4px; padding: 0 5px; border-radius: 8px; background: color-mix(in srgb, currentcolor 16%, transparent); font-weight: 600; }

.page { flex: 1; overflow-y: auto; padding: 10px 12px; border-top: 1px solid var(--rule); overflow-wrap: anywhere; }
.page:focus-visible { outline: none; }
h2 { margin: 0; font-size: 15px; }
h3 { margin: 14px 0 4px; font-size: 13px; }
.page p { margin: 2px 0 10px; }
dl { display: grid; grid-template-columns: fit-content(42%) minmax(0, 1fr); gap: 5px 12px; margin: 10px 0; }
dt { color: var(--quiet); overflow-wrap: normal; }
dd { margin: 0; }
dd .shape { display: inline-block; max-width: 100%; overflow-x: auto; vertical-align: bottom; }
.link { color: var(--accent); text-align: left; text-decoration: underline; }
pre { margin: 0; padding: 8px; border-radius: 6px; background: var(--ground); font: 12px/1.45 var(--mono); white-space: pre-wrap; }
mark { border-radius: 3px; background: color-mix(in srgb, currentcolor 16%, transparent); font-weight: 600; }

.finding { display: grid; gap: 2px; width: 100%; padding: 7px 0; text-align: left; }
.findings { margin: -10px -12px 10px; }
.findings .finding { padding: 8px 12px; border-bottom: 1px solid var(--rule); }

.row { display: grid; grid-template-columns: minmax(0, 1fr) auto 36px; gap: 2px 6px; width: 100%; padding: 3px 0; text-align: left; }
.share { text-align: right; }
.bar { grid-column: 1 / -1; min-width: 1px; height: 4px; border-radius: 2px; background: var(--heat); }
.ranking { margin-bottom: 6px; }

.families { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 5px 4px; font-size: 12px; }
.swatch { display: inline-block; width: 16px; height: 13px; margin-right: 5px; border-radius: 3px; vertical-align: -2px; }
.swatch.scale { width: 44px; border: 1px solid var(--wire); background: linear-gradient(to right, var(--surface), var(--heat)); }

@container (min-width: 900px) {
  .explorer { grid-template: auto minmax(0, 1fr) / minmax(0, 1fr) 350px; }
  aside, aside:not(.closed) { height: auto; border-top: 0; border-left: 1px solid var(--rule); }
  .closed .page { display: block; }
  .closed .tabs [aria-pressed="true"] { color: var(--text); box-shadow: inset 0 -2px 0 var(--accent); }
  .tabs .close { display: none; }
}
`;

// src/picture/index.ts
function mountPicture(element2, options = {}) {
  const explorer = new Explorer(options);
  const message = tag("p", { class: "message quiet" });
  const host = tag("div", { class: "picture" });
  host.attachShadow({ mode: "open" }).append(tag("style", {}, picture_default), message, explorer.element);
  element2.replaceChildren(host);
  function show(data) {
    const model = data && "states" in data && data.states.some((state) => state.layers.length > 0) ? data : null;
    const refusal = data && "refusal" in data ? `No picture: ${data.refusal}.` : null;
    message.textContent = refusal ?? "There is no net to draw.";
    message.hidden = model !== null;
    explorer.element.hidden = model === null;
    if (model) explorer.show(model);
  }
  show(null);
  return { show, reveal: (layerName, line2, path) => explorer.reveal(layerName, line2, path) };
}

// src/picture/standalone.ts
var element = document.getElementById("picture");
var json = document.getElementById("data")?.textContent;
if (element && json) {
  mountPicture(element, { keepsPlaceInUrl: true }).show(JSON.parse(json));
  element.firstElementChild?.shadowRoot?.querySelector(".canvas")?.focus();
}

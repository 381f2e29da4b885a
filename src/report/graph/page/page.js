// All that comes from the net is set as text, never as markup.

/**
 * @typedef {object} Blob
 * @property {string} name
 * @property {string} shape
 * @property {number[]} layers The one that writes a bottom, or those that read a top.
 *
 * @typedef {object} Layer
 * @property {string} name
 * @property {string} type
 * @property {number} line
 * @property {string} settings
 * @property {Blob[]} bottoms
 * @property {Blob[]} tops
 * @property {string} weights
 * @property {string[]} weightShapes
 * @property {string} multiplyAdds
 * @property {string | null} memory
 * @property {number} box An in-place layer shares its producer's.
 *
 * @typedef {object} Finding
 * @property {string} severity
 * @property {string} rule
 * @property {string} message
 * @property {string} help
 * @property {string} place
 * @property {number | null} layer
 */

const ZOOM_STEP = 1.25;
const LARGEST_SCALE = 4;
const LEAST_READABLE_SCALE = 0.7;
/** A press that moves fewer pixels than this is a click. */
const LEAST_DRAG = 4;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {{about: string, layers: Layer[], findings: Finding[], findingCount: number}} */
const net = JSON.parse(byId("data").textContent ?? "");
const view = byId("view");
const picture = /** @type {SVGSVGElement} */ (view.querySelector("svg"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const size = picture.viewBox.baseVal;

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {() => void} onClick
 * @param {(Node | string)[]} children
 */
function button(onClick, ...children) {
  const made = element("button", ...children);
  made.addEventListener("click", onClick);
  return made;
}

// Zooming and panning. The view scrolls as any page does, so its scroll bar shows where in a deep net one is.

let scale = 1;

function scaleOfWholeNet() {
  return Math.min(1, view.clientWidth / size.width, view.clientHeight / size.height);
}

function centreOfView() {
  const frame = view.getBoundingClientRect();
  return { clientX: frame.left + view.clientWidth / 2, clientY: frame.top + view.clientHeight / 2 };
}

/**
 * @param {number} wanted
 * @param {{clientX: number, clientY: number}} anchor The point that stays where it is.
 */
function zoom(wanted, anchor = centreOfView()) {
  const before = picture.getBoundingClientRect();
  const x = (anchor.clientX - before.left) / scale;
  const y = (anchor.clientY - before.top) / scale;
  scale = Math.min(LARGEST_SCALE, Math.max(scaleOfWholeNet(), wanted));
  picture.style.width = `${size.width * scale}px`;
  picture.style.height = `${size.height * scale}px`;
  const after = picture.getBoundingClientRect();
  view.scrollBy(after.left + x * scale - anchor.clientX, after.top + y * scale - anchor.clientY);
  byId("zoom-reset").textContent = `${Math.round(scale * 100)}%`;
}

/** @param {number} box */
function bringIntoView(box) {
  if (scale < LEAST_READABLE_SCALE) {
    zoom(1);
  }
  const place = byId(`box${box}`).getBoundingClientRect();
  const centre = centreOfView();
  view.scrollBy(place.left + place.width / 2 - centre.clientX, place.top + place.height / 2 - centre.clientY);
}

function listenForZoom() {
  byId("zoom-in").addEventListener("click", () => zoom(scale * ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => zoom(scale / ZOOM_STEP));
  byId("zoom-reset").addEventListener("click", () => zoom(1));
  byId("zoom-all").addEventListener("click", () => zoom(scaleOfWholeNet()));
  view.addEventListener(
    "wheel",
    (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        const steps = Math.max(-1, Math.min(1, -event.deltaY / 30));
        zoom(scale * ZOOM_STEP ** steps, event);
      }
    },
    { passive: false },
  );
  view.addEventListener("dblclick", (event) => zoom(Math.max(1, scale * ZOOM_STEP), event));
}

function listenForDragsAndClicks() {
  let isPressed = false;
  let dragged = 0;
  view.addEventListener("mousedown", (event) => {
    const isOnScrollBar = event.target === view && (event.offsetX >= view.clientWidth || event.offsetY >= view.clientHeight);
    isPressed = event.button === 0 && !isOnScrollBar;
    dragged = 0;
  });
  window.addEventListener("mouseup", () => {
    isPressed = false;
  });
  window.addEventListener("mousemove", (event) => {
    if (isPressed) {
      view.scrollBy(-event.movementX, -event.movementY);
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    }
  });
  picture.addEventListener("click", (event) => {
    const box = /** @type {Element} */ (event.target).closest("g");
    if (box && dragged < LEAST_DRAG) {
      select(net.layers.findIndex((layer) => `box${layer.box}` === box.id));
    }
  });
}

// A layer's details.

/** @param {Finding} finding */
function findingInFull(finding) {
  const made = element(
    "div",
    element("b", `${finding.severity}[${finding.rule}]`),
    element("p", finding.message),
    element("p", finding.help),
    element("small", finding.place),
  );
  made.className = finding.severity;
  return made;
}

/**
 * @param {string} label
 * @param {(Node | string)[]} value
 */
function row(label, ...value) {
  return [element("dt", label), element("dd", ...value)];
}

/**
 * @param {string} label
 * @param {string} preposition
 * @param {Blob} blob
 */
function blobRow(label, preposition, blob) {
  const links = blob.layers.map((number) => button(() => goTo(number), net.layers[number].name));
  const neighbours = links.length > 0 ? [element("br"), element("small", preposition, ...links)] : [];
  return row(label, `${blob.name}: ${blob.shape}`, ...neighbours);
}

/** @param {number} number */
function layerInFull(number) {
  const layer = net.layers[number];
  const rows = [
    ...layer.bottoms.flatMap((blob) => blobRow("Bottom", "from", blob)),
    ...layer.tops.flatMap((blob) => blobRow("Top", "to", blob)),
  ];
  if (layer.weightShapes.length > 0) {
    rows.push(...row("Weights", `${layer.weights} (${layer.weightShapes.join(", ")})`));
  }
  if (layer.multiplyAdds !== "0") {
    rows.push(...row("Multiply-adds", layer.multiplyAdds));
  }
  if (layer.memory !== null) {
    rows.push(...row("GPU memory", layer.memory));
  }
  const section = element(
    "section",
    element("h3", layer.name),
    element("small", `${layer.type}, line ${layer.line}`),
    ...net.findings.filter((finding) => finding.layer === number).map(findingInFull),
    element("dl", ...rows),
  );
  if (layer.settings) {
    section.append(element("pre", layer.settings));
  }
  return section;
}

/** @type {number | null} */
let selected = null;

/** @param {number} number */
function select(number) {
  if (selected !== null) {
    byId(`box${net.layers[selected].box}`).classList.remove("selected");
    layerButtons[selected].removeAttribute("aria-current");
  }
  selected = number;
  const box = net.layers[number].box;
  byId(`box${box}`).classList.add("selected");
  layerButtons[number].setAttribute("aria-current", "true");
  layerButtons[number].scrollIntoView({ block: "nearest" });

  const inBox = [...net.layers.keys()].filter((other) => net.layers[other].box === box);
  const sections = inBox.map(layerInFull);
  byId("details").replaceChildren(...sections);
  byId("details").scrollTo(0, 0);
  if (inBox[0] !== number) {
    sections[inBox.indexOf(number)].scrollIntoView();
  }
}

/** @param {number} number */
function goTo(number) {
  select(number);
  bringIntoView(net.layers[number].box);
}

// The lists of findings and of layers, and the search.

function listFindings() {
  const shown = net.findingCount > net.findings.length ? `the first ${net.findings.length} of ` : "";
  byId("findings-heading").textContent = net.findingCount > 0 ? `Findings (${shown}${net.findingCount})` : "No findings";
  for (const finding of net.findings) {
    const show = () => {
      if (finding.layer === null) {
        byId("details").replaceChildren(findingInFull(finding));
      } else {
        goTo(finding.layer);
      }
    };
    const item = element("li", button(show, element("small", `${finding.severity}: `), finding.message));
    item.className = finding.severity;
    byId("findings").append(item);
  }
}

const layerButtons = net.layers.map((layer, number) =>
  button(() => goTo(number), layer.name, " ", element("small", layer.type)),
);
const layerItems = layerButtons.map((own) => element("li", own));

/** The numbers of the layers that the search finds. */
function matches() {
  const wanted = search.value.trim().toLowerCase();
  return [...net.layers.keys()].filter((number) => {
    const layer = net.layers[number];
    const words = [layer.name, layer.type, ...layer.tops.map((top) => top.name)];
    return words.some((word) => word.toLowerCase().includes(wanted));
  });
}

function listLayers() {
  const found = matches();
  const isSearching = search.value.trim() !== "";
  byId("layers-heading").textContent = `Layers (${isSearching ? `${found.length} of ` : ""}${net.layers.length})`;
  byId("layers").replaceChildren(...found.map((number) => layerItems[number]));
  for (const box of picture.querySelectorAll(".match")) {
    box.classList.remove("match");
  }
  if (isSearching) {
    for (const number of found) {
      byId(`box${net.layers[number].box}`).classList.add("match");
    }
  }
}

function listenForKeys() {
  search.addEventListener("input", listLayers);
  search.addEventListener("keydown", (event) => {
    const found = matches();
    if (event.key === "Enter" && found.length > 0) {
      const current = selected === null ? -1 : found.indexOf(selected);
      goTo(found[(current + 1) % found.length]);
    }
  });
  window.addEventListener("keydown", (event) => {
    if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    if (event.key === "/") {
      event.preventDefault();
      search.select();
    } else if (event.key === "+" || event.key === "=") {
      zoom(scale * ZOOM_STEP);
    } else if (event.key === "-") {
      zoom(scale / ZOOM_STEP);
    }
  });
}

byId("about").textContent = net.about;
listFindings();
listLayers();
listenForZoom();
listenForDragsAndClicks();
listenForKeys();
zoom(Math.max(LEAST_READABLE_SCALE, Math.min(1, view.clientWidth / size.width)));
if (net.layers.length > 0) {
  bringIntoView(0);
}
view.focus();

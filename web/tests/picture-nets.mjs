// Nets with the build of well-known ones, for the picture's tests.

/**
 * @param {string} name
 * @param {string} type
 * @param {string[]} bottoms
 */
export function layer(name, type, bottoms, settings = "", top = name) {
  const fields = bottoms.map((bottom) => `bottom: "${bottom}"`).join(" ");
  return `layer { name: "${name}" type: "${type}" ${fields} top: "${top}"\n  ${settings} }\n`;
}

/**
 * With a ReLU in place.
 * @param {string} name
 * @param {string} bottom
 * @param {number} channels
 */
export function convolution(name, bottom, channels, kernel = 1, stride = 1, more = "") {
  const window = `kernel_size: ${kernel} pad: ${Math.floor(kernel / 2)} stride: ${stride}`;
  const settings = `convolution_param { num_output: ${channels} ${window} ${more} weight_filler { type: "msra" } }`;
  return layer(name, "Convolution", [bottom], settings) + layer(`${name}_relu`, "ReLU", [name], "", name);
}

/** @param {string} dims */
export function input(dims, rule = "") {
  return layer("data", "Input", [], `top: "label" ${rule} input_param { shape { dim: [${dims}] } shape { dim: ${dims.split(",")[0]} } }`);
}

/**
 * @param {string} name
 * @param {string} bottom
 */
function classifier(name, bottom) {
  return (
    layer(`${name}/pool`, "Pooling", [bottom], "pooling_param { pool: AVE global_pooling: true }") +
    layer(`${name}/score`, "InnerProduct", [`${name}/pool`], 'inner_product_param { num_output: 10 weight_filler { type: "xavier" } }') +
    layer(`${name}/loss`, "SoftmaxWithLoss", [`${name}/score`, "label"])
  );
}

/** Four stages of 3, 8, 36 and 3 bottlenecks. The block named `faulty` has too few channels for its sum. */
export function residualNet(faulty = "") {
  let text = input("1, 3, 224, 224") + convolution("conv1", "data", 16, 7, 2);
  let last = "conv1";
  [3, 8, 36, 3].forEach((blocks, stage) => {
    const channels = 32 << stage;
    for (let index = 0; index < blocks; index++) {
      const name = `res${stage + 2}b${index}`;
      const [stride, shortcut] = index === 0 ? [2, `${name}_project`] : [1, last];
      if (index === 0) text += convolution(shortcut, last, channels, 1, stride);
      text += convolution(`${name}_a`, last, channels / 4, 1, stride) + convolution(`${name}_b`, `${name}_a`, channels / 4, 3);
      text += convolution(`${name}_c`, `${name}_b`, name === faulty ? 5 : channels);
      text += layer(name, "Eltwise", [shortcut, `${name}_c`]);
      last = name;
    }
  });
  return text + classifier("head", last);
}

/** Modules of four branches, with two auxiliary losses that read the labels. */
export function inceptionNet() {
  let text = input("4, 3, 64, 64") + convolution("conv1", "data", 16, 7, 2);
  let last = "conv1";
  for (let index = 1; index <= 6; index++) {
    const name = `mixed${index}`;
    text += convolution(`${name}/1x1`, last, 8);
    for (const kernel of [3, 5, 7]) {
      text += convolution(`${name}/reduce${kernel}`, last, 4) + convolution(`${name}/wide${kernel}`, `${name}/reduce${kernel}`, 8, kernel);
    }
    last = `${name}/output`;
    text += layer(last, "Concat", ["1x1", "wide3", "wide5", "wide7"].map((branch) => `${name}/${branch}`));
    if (index === 2 || index === 4) text += classifier(`aux${index}`, last);
  }
  return text + classifier("head", last);
}

/** A depthwise trunk, and at the file's end the heads of five of its sizes, whose priors read the image. */
export function detectorNet() {
  let text = layer("data", "Input", [], "input_param { shape { dim: [1, 3, 300, 300] } }") + convolution("conv0", "data", 64, 3, 2);
  const sources = [2, 3, 4, 5, 6].map((index) => `conv${index}`);
  for (let index = 1; index <= 6; index++) {
    text += convolution(`conv${index}/dw`, `conv${index - 1}`, 64, 3, 2, "group: 64") + convolution(`conv${index}`, `conv${index}/dw`, 64);
  }
  for (const source of sources) {
    text += convolution(`${source}_loc`, source, 4) + layer(`${source}_flat`, "Flatten", [`${source}_loc`]);
    text += layer(`${source}_priors`, "PriorBox", [source, "data"], "prior_box_param { min_size: 30 }");
  }
  text += layer("locations", "Concat", sources.map((source) => `${source}_flat`));
  return text + layer("priors", "Concat", sources.map((source) => `${source}_priors`), "concat_param { axis: 2 }");
}

/** By default the images of TEST, and not those of TRAIN, are smaller than the kernel of "conv2". */
export function twoPhaseNet(testSide = 4) {
  return (
    input("8, 3, 16, 16", "include { phase: TRAIN }") +
    input(`2, 3, ${testSide}, ${testSide}`, "include { phase: TEST }") +
    convolution("conv1", "data", 8) +
    layer("conv2", "Convolution", ["conv1"], 'convolution_param { num_output: 8 kernel_size: 9 weight_filler { type: "msra" } }') +
    classifier("head", "conv2") +
    layer("accuracy", "Accuracy", ["head/score", "label"], "include { phase: TEST }")
  );
}

const canvases = [...parts.sequence.querySelectorAll("canvas")];
let layer, levels;

// A weak response is clear, a middling one magenta, and the channel's strongest yellow.
function paint(canvas, channel, frame) {
  const area = layer.side ** 2;
  const start = (channel * canvases.length + frame) * area;
  const image = new ImageData(layer.side, layer.side);
  levels.subarray(start, start + area).forEach((level, cell) => {
    const share = level / 255;
    const colour = data.low.map((low, at) => low + share ** 2 * (data.high[at] - low));
    image.data.set([...colour, 190 * share], 4 * cell);
  });
  canvas.width = canvas.height = layer.side;
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function showChannel() {
  const channel = parts.channel.valueAsNumber;
  const peak = layer.peaks[channel];
  canvases.forEach((canvas, frame) => paint(canvas, channel, frame));
  [...parts.sheet.children].forEach((tile, at) => tile.classList.toggle("px-chosen", at === channel));
  parts.number.textContent = channel;
  parts.about.textContent = peak > 0
    ? `Yellow is this channel's largest value on these frames, ${peak.toPrecision(2)}.`
    : "This channel is zero on all these frames.";
}

function showLayer() {
  layer = data.maps[parts.encoder.value][parts.layer.value];
  levels = Uint8Array.from(atob(layer.levels), (character) => character.charCodeAt(0));
  parts.channel.max = layer.peaks.length - 1;
  parts.sheet.replaceChildren(...layer.peaks.map((_, channel) => {
    const tile = element("canvas", { title: `Channel ${channel}`, "data-may-be-blank": "" });
    paint(tile, channel, canvases.length - 1);
    tile.addEventListener("click", () => {
      parts.channel.value = channel;
      showChannel();
    });
    return tile;
  }));
  showChannel();
}

for (const control of [parts.encoder, parts.layer]) control.addEventListener("input", showLayer);
parts.channel.addEventListener("input", showChannel);
showLayer();

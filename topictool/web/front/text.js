// Numbers and terms as people read them, and text that must fit a drawing.

export const FONT = "Helvetica, Arial, sans-serif";

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const count = (number) => Math.round(number).toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const spelled = (term) => term.replaceAll("_", " ");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} ${FONT}`;
  return ruler.measureText(text).width;
}

/** `font` is a weight and a size, such as "bold 12px". */
export function clipped(text, width, font) {
  if (widthOf(text, font) <= width) return text;
  const letters = [...text];
  while (letters.length && widthOf(`${letters.join("")}…`, font) > width) letters.pop();
  return letters.length ? `${letters.join("")}…` : "";
}

export function wrapped(text, width, font, mostLines = Infinity) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    const joins = lines.length && (lines.length >= mostLines || widthOf(longer, font) <= width);
    lines.push(joins ? lines.pop() && longer : word);
  }
  return lines.slice(0, mostLines).map((line) => clipped(line, width, font));
}

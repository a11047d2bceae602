// Handing the user a file.

const KEPT_FOR = 60_000;

export function download(name, parts) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name.replace(/[^\w.-]+/g, "-");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_FOR);
}

/** The objects in a page's `items`, each exactly as the server wrote it. Parsing would round large numbers. */
export function itemsIn(text) {
  const items = [];
  let [depth, start, isInString] = [0, 0, false];
  for (let place = 0; place < text.length; place++) {
    const character = text[place];
    if (character === "\\") place++;
    else if (character === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (character === "{" && ++depth === 2) start = place;
    else if (character === "}" && --depth === 1) items.push(text.slice(start, place + 1));
  }
  return items;
}

// Addresses: #/VIEW/ID?NAME=VALUE. All of it is in the fragment, which no server or proxy sees.

export function currentAddress() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, id] = path.split("/");
  const params = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { view: view || "search", id: id && unescaped(id), params };
}

export function addressOf(view, id, params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value || value === 0)).toString();
  return `#/${view}${id ? `/${encodeURIComponent(id)}` : ""}${query && `?${query}`}`;
}

/** Keep something with this entry of the history, for when the user comes back to it. */
export function note(values) {
  history.replaceState({ ...history.state, ...values }, "");
}

export const noted = (name) => history.state?.[name];

function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

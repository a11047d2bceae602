// Calling the operations: POST /api/v1/call/NAME, with the key in a header.

import { currentKey } from "./session.js";

export class Refused extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** The reply as it came, for a download that must not pass through JavaScript's numbers. */
export async function callForText(name, members = {}, key = currentKey()) {
  let reply, text;
  try {
    reply = await fetch(`../api/v1/call/${name}`, {
      method: "POST",
      headers: { "X-Api-Key": key, "Content-Type": "application/json" },
      body: JSON.stringify(members),
      redirect: "error",
    });
    text = await reply.text();
  } catch {
    throw new Refused({ code: "unreachable", message: "Muninn does not answer. Check that it is still running." });
  }
  if (reply.ok) return text;
  const error = new Refused(errorIn(text) ?? { code: "unavailable", message: `The server answered ${reply.status}.` });
  if (error.code === "unauthenticated" && key === currentKey()) {
    dispatchEvent(new CustomEvent("keyrefused", { detail: error }));
  }
  throw error;
}

export async function call(name, members, key) {
  const text = await callForText(name, members, key);
  return /[:,[]-?\d{16}/.test(text) ? JSON.parse(text, keepingDigits) : JSON.parse(text);
}

/** An order number in metadata may have more digits than a JavaScript number holds. */
function keepingDigits(_, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? JSON.rawJSON(context.source) : value;
}

/** A proxy's error page is not JSON. */
function errorIn(text) {
  try {
    const { error } = JSON.parse(text);
    return error.message ? error : null;
  } catch {
    return null;
  }
}
